package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	json "github.com/goccy/go-json"
)

const maxBodyBytes = 64 << 20

// chatRequest holds the fields that the simulator obeys. Like vLLM, it ignores the others.
type chatRequest struct {
	Model               string            `json:"model"`
	Messages            []chatMessage     `json:"messages"`
	Tools               []json.RawMessage `json:"tools"`
	MaxTokens           *int              `json:"max_tokens"`
	MaxCompletionTokens *int              `json:"max_completion_tokens"`
	Stream              bool              `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatMessage struct {
	Role      string      `json:"role"`
	Content   chatContent `json:"content"`
	ToolCalls []struct {
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// chatContent is a message's parts. A plain string is one part.
type chatContent []chatPart

type chatPart struct {
	Text string `json:"text"`
}

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*c = chatContent{{}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	if json.Unmarshal(data, (*[]chatPart)(c)) != nil {
		return errors.New("content must be a string or an array of parts")
	}
	return nil
}

func readChatRequest(w http.ResponseWriter, r *http.Request) (*chatRequest, error) {
	// Only once the body is read to its end does net/http notice a client that hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		return nil, fmt.Errorf("cannot read the body: %w", err)
	}
	var req chatRequest
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, fmt.Errorf("the body is not a valid chat request: %w", err)
	}
	return &req, req.check()
}

func (r *chatRequest) check() error {
	if len(r.Messages) == 0 {
		return errors.New("messages must hold at least one message")
	}
	for i, m := range r.Messages {
		if m.Role == "" {
			return fmt.Errorf("messages[%d] needs a role", i)
		}
	}
	if limit := r.limit(); limit != nil && *limit < 1 {
		return fmt.Errorf("max_tokens must be at least 1, got %d", *limit)
	}
	return nil
}

func (r *chatRequest) limit() *int { return cmp.Or(r.MaxCompletionTokens, r.MaxTokens) }

// prompt applies the chat template. It ends as an assistant's message begins,
// so that a prompt and its reply are a prefix of the next turn's prompt.
func (r *chatRequest) prompt(blockSize int) sequence {
	s := sequence{blockSize: blockSize}
	if len(r.Tools) > 0 {
		s.openMessage("tools")
		for _, tool := range r.Tools {
			s.addText(string(tool))
		}
		s.closeMessage()
	}
	for _, m := range r.Messages {
		s.openMessage(m.Role)
		for _, part := range m.Content {
			s.addText(part.Text)
		}
		for _, call := range m.ToolCalls {
			s.addText(call.Function.Name)
			s.addText(call.Function.Arguments)
		}
		s.closeMessage()
	}
	s.openMessage("assistant")
	return s
}
