package llmapi

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// messages is Anthropic's Messages API.
type messages struct{}

func (messages) newDecoder() decoder {
	return &patternDecoder{decoder: new(messageDecoder), key: `"text":"`}
}

func (messages) SetHeaders(header http.Header, apiKey string) {
	header.Set("Anthropic-Version", "2023-06-01")
	if apiKey != "" {
		header.Set("X-Api-Key", apiKey)
	}
	if !strings.HasPrefix(apiKey, "sk-ant-") { // other servers guard all their routes with a bearer token
		bearer{}.SetHeaders(header, apiKey)
	}
}

func (messages) translateFields(f *Fields) error {
	f.rename("max_completion_tokens", "max_tokens")
	if stop := f.Get("stop"); Present(stop) && stop[0] == '"' {
		f.Set("stop", encode([]json.RawMessage{stop}))
	}
	f.rename("stop", "stop_sequences")
	adaptToolChoice(f)
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	return cmp.Or(
		f.reject("functions", "response_format", "reasoning_effort"),
		rewriteTools(f, func(fn function) tool { return tool{fn.Name, fn.Description, fn.Parameters} }),
	)
}

func adaptToolChoice(f *Fields) {
	given, serial := f.Get("tool_choice"), string(f.Get("parallel_tool_calls")) == "false"
	f.Remove("parallel_tool_calls")
	choice := struct {
		Type   string `json:"type"`
		Name   string `json:"name,omitempty"`
		Serial bool   `json:"disable_parallel_tool_use,omitempty"`
	}{Serial: serial}
	switch chosen := functionIn(given); {
	case chosen != nil:
		choice.Type, choice.Name = "tool", chosen.Name
	case string(given) == `"required"`:
		choice.Type = "any"
	case string(given) == `"none"`:
		choice.Type, choice.Serial = "none", false
	case string(given) == `"auto"` || given == nil && serial:
		choice.Type = "auto"
	default:
		return
	}
	f.Set("tool_choice", encode(choice))
}

func (messages) OpenBody(dst []byte, _ Dialect) []byte { return append(dst, `{"messages":[`...) }

// CloseBody asks for caching in two places: the whole prompt, for the session's next turn,
// and the system messages, for other sessions.
func (messages) CloseBody(dst, system []byte, f Fields, d Dialect) []byte {
	if d.CacheControl && !f.HasAny("cache_control") {
		f.Set("cache_control", json.RawMessage(`{"type":"ephemeral"}`))
	}
	if !Present(f.Get("cache_control")) {
		f.Remove("cache_control")
	}
	dst = append(dst, ']')
	if len(system) > 0 {
		dst = append(dst, `,"system":[`...)
		if own := f.Get("system"); Present(own) { // the user's field comes first
			text, _ := contentText(own) // it can hold only text
			dst = append(AppendEscaped(append(dst, `{"type":"text","text":"`...), text), `"},`...)
		}
		f.Remove("system")
		dst = append(dst, system[:len(system)-1]...) // the last block stays open
		if mark := f.Get("cache_control"); mark != nil {
			dst = append(append(dst, `,"cache_control":`...), mark...)
		}
		dst = append(dst, "}]"...)
	}
	return append(f.appendTo(dst), '}')
}

// notInID matches what Anthropic refuses in the id of a tool call.
var notInID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// toolResultEnd ends a message of tool results and no other: text ends in "} and tool calls end in }}]}.
const toolResultEnd = `"}]}`

func (messages) AppendMessage(dst []byte, m dataset.Message, at Place, maker words.Maker) ([]byte, error) {
	p, err := readMessage(m)
	switch {
	case err != nil:
		return dst, err
	case p.role == "tool":
		if bytes.HasSuffix(dst, []byte(toolResultEnd)) { // the results of parallel calls share a message
			dst = append(dst[:len(dst)-len("]}")], ',')
		} else {
			dst = append(comma(dst, at.First), `{"role":"user","content":[`...)
		}
		dst = append(dst, `{"type":"tool_result","tool_use_id":"`...)
		dst = append(append(dst, notInID.ReplaceAllString(p.callID, "_")...), `","content":`...)
		return append(appendContent(dst, p.parts, maker), "}]}"...), nil
	case len(p.calls) > 0:
		return appendToolUse(comma(dst, at.First), p, maker)
	case p.blank() && p.role != "user": // Anthropic refuses it, and joins the messages around the gap
		return dst, nil
	case at.Apart:
		dst = append(comma(dst, at.First), `{"type":"text","text":`...)
	case p.role == "assistant":
		dst = append(comma(dst, at.First), `{"role":"assistant","content":`...)
	default: // a later system message too: in the system field it would change the start of the prompt
		dst = append(comma(dst, at.First), `{"role":"user","content":`...)
	}
	return append(messagesParts.appendContent(dst, p, maker), '}'), nil
}

func appendToolUse(dst []byte, p plainMessage, maker words.Maker) ([]byte, error) {
	dst = append(dst, `{"role":"assistant","content":[`...)
	if !p.blank() {
		dst = append(appendContent(append(dst, `{"type":"text","text":`...), p.parts, maker), "},"...)
	}
	for i, call := range p.calls {
		input := call.arguments()
		if input[0] != '{' || !json.Valid([]byte(input)) {
			return dst, unsupported("a tool call whose arguments are no JSON object")
		}
		dst = append(append(comma(dst, i == 0), `{"type":"tool_use","id":"`...), notInID.ReplaceAllString(call.ID, "_")...)
		dst = AppendEscaped(append(dst, `","name":"`...), call.Function.Name)
		dst = append(append(append(dst, `","input":`...), input...), '}')
	}
	return append(dst, "]}"...), nil
}

// messageFrame is an event of a stream or a whole reply.
type messageFrame struct {
	Type       string          `json:"type"`
	ID         looseText       `json:"id"`
	Content    []messageBlock  `json:"content"`
	StopReason string          `json:"stop_reason"`
	Block      messageBlock    `json:"content_block"`
	Delta      messageBlock    `json:"delta"`
	Usage      messageUsage    `json:"usage"`
	Error      json.RawMessage `json:"error"`
	Message    json.RawMessage `json:"message"`
}

// messageBlock is a block of content, or a change to a block or to the message.
type messageBlock struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
}

func (b *messageBlock) addTo(d *delta) {
	d.content += b.Text
	d.reasoning += b.Thinking
	d.toolCall += b.Name + Unquote(b.Input) + b.PartialJSON
	d.usage.reasoned = d.usage.reasoned || b.Type == "thinking" || b.Type == "redacted_thinking"
}

// messageUsage splits the prompt in three: Input is only what the cache neither gave nor took.
type messageUsage struct {
	Input         *tokenCount `json:"input_tokens"`
	CacheRead     *tokenCount `json:"cache_read_input_tokens"`
	CacheWritten  *tokenCount `json:"cache_creation_input_tokens"`
	Output        tokenCount  `json:"output_tokens"`
	OutputDetails struct {
		Thinking *tokenCount `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (u messageUsage) prompt() (total int) {
	for _, n := range []*tokenCount{u.Input, u.CacheRead, u.CacheWritten} {
		if n != nil {
			total += max(int(*n), 0)
		}
	}
	return total
}

type messageDecoder struct {
	frame messageFrame
	usage messageUsage // the latest of each count of the prompt
}

var chatFinish = map[string]string{
	"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "refusal": "content_filter",
	"max_tokens": "length", "model_context_window_exceeded": "length",
}

func (m *messageDecoder) decode(data []byte) (d delta, err error) {
	f := &m.frame
	*f = messageFrame{}
	if err := json.Unmarshal(data, f); err != nil {
		return d, err
	}
	switch {
	case f.Type == "error" || Present(f.Error):
		return delta{failure: data}, nil
	case f.Type == "message_start" && Present(f.Message):
		if err := json.Unmarshal(f.Message, f); err != nil {
			return d, err
		}
		f.Usage.Output, f.Usage.OutputDetails.Thinking = 0, nil // The output count is not final yet.
	}
	stop := cmp.Or(f.Delta.StopReason, f.StopReason)
	d = delta{id: string(f.ID), finish: cmp.Or(chatFinish[stop], stop), last: f.Type == "message_stop"}
	for i := range f.Content {
		f.Content[i].addTo(&d)
	}
	f.Block.addTo(&d)
	f.Delta.addTo(&d)
	d.usage.Output, d.usage.Reasoning = int(f.Usage.Output), f.Usage.OutputDetails.Thinking.known()
	if later, u := f.Usage, &m.usage; later.prompt() > 0 {
		u.Input, u.CacheRead, u.CacheWritten = cmp.Or(later.Input, u.Input), cmp.Or(later.CacheRead, u.CacheRead), cmp.Or(later.CacheWritten, u.CacheWritten)
		d.usage.Prompt, d.usage.Cached = u.prompt(), u.CacheRead.known()
	}
	return d, nil
}
