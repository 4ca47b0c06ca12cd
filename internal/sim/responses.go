package sim

import (
	"errors"
	"fmt"

	json "github.com/goccy/go-json"
)

type responsesRequest struct {
	commonFields
	Instructions    string            `json:"instructions"`
	Input           inputItems        `json:"input"`
	Tools           []json.RawMessage `json:"tools"`
	MaxOutputTokens *int              `json:"max_output_tokens"`
}

// An inputItem is a message, a function call or a call's output.
type inputItem struct {
	Type      string  `json:"type"`
	Role      string  `json:"role"`
	Content   content `json:"content"`
	Name      string  `json:"name"`
	Arguments string  `json:"arguments"`
	Output    content `json:"output"`
}

// inputItems takes a plain string for a user's message.
type inputItems []inputItem

func (items *inputItems) UnmarshalJSON(data []byte) error {
	return unmarshalList(data, (*[]inputItem)(items), func(text string) inputItem {
		return inputItem{Role: "user", Content: content{{Text: text}}}
	})
}

func (q *responsesRequest) check() error {
	if len(q.Input) == 0 {
		return errors.New("input must hold at least one item")
	}
	for i, item := range q.Input {
		if item.Role == "" && (item.Type == "" || item.Type == "message") {
			return fmt.Errorf("input[%d] needs a role", i)
		}
	}
	return nil
}

func (q *responsesRequest) limit() *int { return q.MaxOutputTokens }

func (q *responsesRequest) prompt(blockSize int) sequence {
	chat := chatRequest{Tools: q.Tools}
	if q.Instructions != "" {
		chat.add("system", content{{Text: q.Instructions}})
	}
	for _, item := range q.Input {
		switch {
		case item.Type == "function_call":
			chat.add("assistant", content{{Text: item.Name}, {Text: item.Arguments}})
		case item.Type == "function_call_output":
			chat.add("tool", item.Output)
		case item.Role != "":
			chat.add(item.Role, item.Content)
		}
	}
	return chat.prompt(blockSize)
}

func (q *responsesRequest) body(r *reply) string {
	return fmt.Sprintf(`%s,"status":%q,"error":null,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		q.head(r), r.ending("completed", "incomplete"), r.ending("null", `{"reason":"max_output_tokens"}`), q.doneItem(r),
		r.tokens.length, r.cached, r.output, r.tokens.length+r.output)
}

func (q *responsesRequest) streamStart(r *reply) (opening, before, after string) {
	started := `,"response":` + q.head(r) + `,"status":"in_progress","output":[]}`
	opening = event("response.created", started) + event("response.in_progress", started) +
		event("response.output_item.added", `,"output_index":0,"item":`+q.item(r, "in_progress", "")) +
		event("response.content_part.added", q.position(r)+`,"part":`+outputText(nil))
	return opening, openEvent("response.output_text.delta") + q.position(r) + `,"delta":"`, "\"}\n\n"
}

func (q *responsesRequest) streamEnd(r *reply) string {
	return event("response.output_text.done", fmt.Sprintf(`%s,"text":"%s"`, q.position(r), r.text)) +
		event("response.content_part.done", q.position(r)+`,"part":`+outputText(r.text)) +
		event("response.output_item.done", `,"output_index":0,"item":`+q.doneItem(r)) +
		event(r.ending("response.completed", "response.incomplete"), `,"response":`+q.body(r))
}

func (*responsesRequest) head(r *reply) string {
	return fmt.Sprintf(`{"id":"resp_parley-sim-%d","object":"response","created_at":%d,"model":%s`, r.number, r.arrived.Unix(), r.model)
}

func (*responsesRequest) position(r *reply) string {
	return fmt.Sprintf(`,"item_id":"msg_%d","output_index":0,"content_index":0`, r.number)
}

func (*responsesRequest) item(r *reply, status, parts string) string {
	return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","status":%q,"content":[%s]}`, r.number, status, parts)
}

func (q *responsesRequest) doneItem(r *reply) string {
	return q.item(r, r.ending("completed", "incomplete"), outputText(r.text))
}

func outputText(text []byte) string {
	return fmt.Sprintf(`{"type":"output_text","annotations":[],"text":"%s"}`, text)
}
