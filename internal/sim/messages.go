package sim

import (
	"errors"
	"fmt"

	json "github.com/goccy/go-json"
)

type messagesRequest struct {
	commonFields
	System    content           `json:"system"`
	Messages  []chatMessage     `json:"messages"`
	Tools     []json.RawMessage `json:"tools"`
	MaxTokens *int              `json:"max_tokens"`
	IgnoreEOS bool              `json:"ignore_eos"`
}

func (m *messagesRequest) check() error {
	if m.MaxTokens == nil {
		return errors.New("max_tokens is required")
	}
	if len(m.Messages) == 0 {
		return errors.New("messages must hold at least one message")
	}
	for i, message := range m.Messages {
		if message.Role != "user" && message.Role != "assistant" {
			return fmt.Errorf("messages[%d] needs the role user or assistant", i)
		}
	}
	return nil
}

func (m *messagesRequest) limit() *int { return m.MaxTokens }

func (m *messagesRequest) prompt(blockSize int) sequence {
	chat := chatRequest{Tools: m.Tools}
	if len(m.System) > 0 {
		chat.add("system", m.System)
	}
	chat.Messages = append(chat.Messages, m.Messages...)
	return chat.prompt(blockSize)
}

func (m *messagesRequest) body(r *reply) string {
	return fmt.Sprintf(`%s,"content":[{"type":"text","text":"%s"}],%s,"usage":%s}`, m.head(r), r.text, m.stop(r), m.usage(r, r.output))
}

// The usage in message_start is sent before the cache lookup, so message_delta corrects it.
func (m *messagesRequest) streamStart(r *reply) (opening, before, after string) {
	opening = event("message_start", `,"message":`+m.head(r)+`,"content":[],"stop_reason":null,"usage":`+m.usage(r, 0)+"}") +
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	return opening, openEvent("content_block_delta") + `,"index":0,"delta":{"type":"text_delta","text":"`, "\"}}\n\n"
}

func (m *messagesRequest) streamEnd(r *reply) string {
	return event("content_block_stop", `,"index":0`) +
		event("message_delta", `,"delta":{`+m.stop(r)+`},"usage":`+m.usage(r, r.output)) + event("message_stop", "")
}

func (*messagesRequest) head(r *reply) string {
	return fmt.Sprintf(`{"id":"msg_parley-sim-%d","type":"message","role":"assistant","model":%s`, r.number, r.model)
}

func (*messagesRequest) stop(r *reply) string {
	return fmt.Sprintf(`"stop_reason":%q,"stop_sequence":null`, r.ending("end_turn", "max_tokens"))
}

func (*messagesRequest) usage(r *reply, output int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`, r.tokens.length-r.cached, r.cached, output)
}
