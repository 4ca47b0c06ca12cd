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

	// Those of Anthropic's tool calls and results.
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content content         `json:"content"`
}

func (c content) addTo(s *sequence) {
	for _, p := range c {
		s.addText(p.Text)
		s.addText(p.Name)
		s.addText(string(p.Input))
		p.Content.addTo(s)
	}
}

func (c *content) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*c = content{{}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	if json.Unmarshal(data, (*[]part)(c)) != nil {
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
