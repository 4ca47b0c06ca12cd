package sim

import (
	"cmp"
	"errors"
	"fmt"

	json "github.com/goccy/go-json"
)

type chatRequest struct {
	commonFields
	Messages            []chatMessage     `json:"messages"`
	Tools               []json.RawMessage `json:"tools"`
	MaxTokens           *int              `json:"max_tokens"`
	MaxCompletionTokens *int              `json:"max_completion_tokens"`
	StreamOptions       streamOptions     `json:"stream_options"`
}

type chatMessage struct {
	Role      string  `json:"role"`
	Content   content `json:"content"`
	ToolCalls []struct {
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// content is a message's parts. A plain string is one part.
type content []part

type part struct {
	Text string `json:"text"`
	pictureFields

	// These fields belong to Anthropic's tool calls and results.
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content content         `json:"content"`
}

func (c content) addTo(s *sequence) {
	for _, p := range c {
		s.addText(p.Text)
		s.addPicture(p.pictureFields)
		s.addText(p.Name)
		s.addText(string(p.Input))
		p.Content.addTo(s)
	}
}

func (c *content) UnmarshalJSON(data []byte) error {
	if unmarshalList(data, (*[]part)(c), func(text string) part { return part{Text: text} }) != nil {
		return errors.New("content must be a string or an array of parts")
	}
	return nil
}

func (c *chatRequest) check() error {
	if len(c.Messages) == 0 {
		return errors.New("messages must hold at least one message")
	}
	for i, m := range c.Messages {
		if m.Role == "" {
			return fmt.Errorf("messages[%d] needs a role", i)
		}
	}
	return nil
}

func (c *chatRequest) limit() *int { return cmp.Or(c.MaxCompletionTokens, c.MaxTokens) }

func (c *chatRequest) add(role string, parts content) {
	c.Messages = append(c.Messages, chatMessage{Role: role, Content: parts})
}

// prompt applies the chat template. It ends as an assistant's message begins,
// so that a prompt and its reply are a prefix of the next turn's prompt.
func (c *chatRequest) prompt(blockSize int) sequence {
	s := sequence{blockSize: blockSize}
	if len(c.Tools) > 0 {
		s.openMessage("tools")
		for _, tool := range c.Tools {
			s.addText(string(tool))
		}
		s.closeMessage()
	}
	for _, m := range c.Messages {
		s.openMessage(m.Role)
		m.Content.addTo(&s)
		for _, call := range m.ToolCalls {
			s.addText(call.Function.Name)
			s.addText(call.Function.Arguments)
		}
		s.closeMessage()
	}
	s.openMessage("assistant")
	return s
}

func (c *chatRequest) body(r *reply) string {
	return fmt.Sprintf(`%s[{"index":0,"message":{"role":"assistant","content":"%s"},"finish_reason":%q}],"usage":%s}`,
		r.head("chatcmpl", "chat.completion"), r.text, r.ending("stop", "length"), r.chatUsage())
}

func (c *chatRequest) streamStart(r *reply) (opening, before, after string) {
	head := "data: " + r.head("chatcmpl", "chat.completion.chunk")
	after = `"},"finish_reason":null}]}` + "\n\n"
	return head + `[{"index":0,"delta":{"role":"assistant","content":"` + after, head + `[{"index":0,"delta":{"content":"`, after
}

func (c *chatRequest) streamEnd(r *reply) string {
	return c.StreamOptions.streamEnd(r, r.head("chatcmpl", "chat.completion.chunk"), `"delta":{}`)
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// streamEnd ends a stream of chat or text completions. noText is what a choice holds in place of text.
func (o streamOptions) streamEnd(r *reply, head, noText string) string {
	frames := fmt.Sprintf(`data: %s[{"index":0,%s,"finish_reason":%q}]}`+"\n\n", head, noText, r.ending("stop", "length"))
	if o.IncludeUsage {
		frames += fmt.Sprintf(`data: %s[],"usage":%s}`+"\n\n", head, r.chatUsage())
	}
	return frames + "data: [DONE]\n\n"
}

// head returns the start of a completion, up to the value of its choices.
func (r *reply) head(idPrefix, object string) string {
	return fmt.Sprintf(`{"id":"%s-parley-sim-%d","object":%q,"created":%d,"model":%s,"choices":`,
		idPrefix, r.number, object, r.arrived.Unix(), r.model)
}

func (r *reply) chatUsage() string {
	return fmt.Sprintf(
		`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		r.tokens.length, r.output, r.tokens.length+r.output, r.cached)
}
