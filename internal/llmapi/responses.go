package llmapi

import (
	"bytes"
	"cmp"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// responses is OpenAI's Responses API, without its state: each request holds the whole history.
type responses struct{ bearer }

func (responses) newDecoder() decoder {
	return &sequenceDecoder{patternDecoder: patternDecoder{decoder: new(responseDecoder), key: `"delta":"`}}
}

func (responses) translateFields(f *Fields) error {
	f.rename("max_completion_tokens", "max_output_tokens")
	f.rename("max_tokens", "max_output_tokens")
	if effort := f.Get("reasoning_effort"); effort != nil {
		f.Set("reasoning_effort", json.RawMessage(`{"effort":`+string(effort)+`}`))
		f.rename("reasoning_effort", "reasoning")
	}
	if chosen := functionIn(f.Get("tool_choice")); chosen != nil {
		f.Set("tool_choice", json.RawMessage(`{"type":"function","name":`+string(quote(chosen.Name))+`}`))
	}
	type tool struct {
		Type string `json:"type"`
		function
	}
	return cmp.Or(f.reject("functions", "response_format"), rewriteTools(f, func(fn function) tool { return tool{"function", fn} }))
}

func (responses) OpenBody(dst []byte, _ Dialect) []byte { return append(dst, `{"input":[`...) }

func (responses) CloseBody(dst, _ []byte, f Fields, _ Dialect) []byte {
	dst = f.appendTo(append(dst, ']'))
	if !f.HasAny("store") { // or OpenAI keeps every reply of the run
		dst = append(dst, `,"store":false`...)
	}
	return append(dst, '}')
}

func (responses) AppendMessage(dst []byte, m dataset.Message, at Place, maker words.Maker) ([]byte, error) {
	p, err := readMessage(m)
	if err != nil {
		return dst, err
	}
	start := len(dst)
	switch {
	case p.role == "tool":
		dst = AppendEscaped(append(comma(dst, at.First), `{"type":"function_call_output","call_id":"`...), p.callID)
		dst = append(appendContent(append(dst, `","output":`...), p.parts, maker), '}')
	case len(p.calls) == 0 || !p.blank():
		dst = append(append(comma(dst, at.First), `{"type":"message","role":"`...), p.role...)
		dst = append(responsesParts.appendContent(append(dst, `","content":`...), p, maker), '}')
	}
	for _, call := range p.calls {
		dst = AppendEscaped(append(comma(dst, at.First && len(dst) == start), `{"type":"function_call","call_id":"`...), call.ID)
		dst = AppendEscaped(append(dst, `","name":"`...), call.Function.Name)
		dst = append(AppendEscaped(append(dst, `","arguments":"`...), call.arguments()), `"}`...)
	}
	return dst, nil
}

// sequenceDecoder zeroes each frame's sequence number, which would keep any pattern from matching.
type sequenceDecoder struct {
	patternDecoder
	frame []byte
}

func (u *sequenceDecoder) decode(data []byte) (delta, error) {
	const key = `"sequence_number":`
	if before, after, found := bytes.Cut(data, []byte(key)); found && len(data) <= maxPattern {
		if rest := bytes.TrimLeft(after, "0123456789"); len(rest) < len(after) {
			u.frame = append(append(append(u.frame[:0], before...), key+"0"...), rest...)
			data = u.frame
		}
	}
	return u.patternDecoder.decode(data)
}

// responseFrame is an event of a stream or a whole reply.
type responseFrame struct {
	Type     string          `json:"type"`
	Delta    json.RawMessage `json:"delta"`
	Item     responseItem    `json:"item"`
	Response responseObject  `json:"response"`
	responseObject
}

type responseObject struct {
	ID         looseText       `json:"id"`
	Status     string          `json:"status"`
	Output     []responseItem  `json:"output"`
	Error      json.RawMessage `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input        tokenCount `json:"input_tokens"`
		Output       tokenCount `json:"output_tokens"`
		Total        tokenCount `json:"total_tokens"`
		InputDetails struct {
			Cached *tokenCount `json:"cached_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning *tokenCount `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	} `json:"usage"`
}

type responseItem struct {
	Type      string          `json:"type"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Content   looseText       `json:"content"`
	Summary   looseText       `json:"summary"`
}

type responseDecoder struct {
	frame            responseFrame
	streamed, called bool
}

func (r *responseDecoder) decode(data []byte) (d delta, err error) {
	f := &r.frame
	*f = responseFrame{}
	if err := json.Unmarshal(data, f); err != nil {
		return d, err
	}
	d.id = string(f.Response.ID)
	switch f.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.content = Unquote(f.Delta)
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta", "response.reasoning.delta":
		d.reasoning = Unquote(f.Delta)
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		d.toolCall = Unquote(f.Delta)
	case "response.output_item.added":
		d.toolCall, d.usage.reasoned = f.Item.Name, f.Item.Type == "reasoning"
	case "response.completed", "response.incomplete", "response.failed":
		f.Response.Status = cmp.Or(f.Response.Status, f.Type[len("response."):])
		d = r.end(&f.Response)
	case "":
		d = r.end(&f.responseObject)
	}
	if f.Type == "error" || Present(f.Error) {
		d.failure = data
	}
	r.streamed, r.called = r.streamed || d.hasText(), r.called || d.toolCall != ""
	return d, nil
}

// end reads a finished response. Its text counts only if none was streamed.
func (r *responseDecoder) end(o *responseObject) delta {
	u := o.Usage
	d := delta{id: string(o.ID), usage: Usage{
		Prompt: int(u.Input), Output: int(u.Output), Cached: u.InputDetails.Cached.known(), Reasoning: u.OutputDetails.Reasoning.known(),
	}.withTotal(u.Total)}
	for _, item := range o.Output {
		switch {
		case r.streamed:
		case item.Type == "reasoning":
			d.reasoning, d.usage.reasoned = d.reasoning+string(cmp.Or(item.Content, item.Summary)), true
		default:
			d.content, d.toolCall = d.content+string(item.Content), d.toolCall+item.Name+Unquote(item.Arguments)
		}
	}
	switch {
	case Present(o.Error):
		d.failure = o.Error
	case o.Status == "failed" || o.Status == "cancelled":
		d.finish = "error"
	case o.Status == "incomplete" && o.Incomplete.Reason == "content_filter":
		d.finish = "content_filter"
	case o.Status == "incomplete":
		d.finish = "length"
	case o.Status == "completed" && (r.called || d.toolCall != ""):
		d.finish = "tool_calls"
	case o.Status == "completed":
		d.finish = "stop"
	}
	d.last = d.finish != ""
	return d
}
