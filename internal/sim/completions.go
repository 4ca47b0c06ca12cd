package sim

import (
	"errors"
	"fmt"
	"strings"
)

type completionRequest struct {
	commonFields
	Prompt        prompts       `json:"prompt"`
	MaxTokens     *int          `json:"max_tokens"`
	StreamOptions streamOptions `json:"stream_options"`
}

// prompts is a list of texts. A plain string is a list of one.
type prompts []string

func (p *prompts) UnmarshalJSON(data []byte) error {
	return unmarshalList(data, (*[]string)(p), func(text string) string { return text })
}

func (c *completionRequest) check() error {
	if len(c.Prompt) != 1 || strings.TrimSpace(c.Prompt[0]) == "" {
		return errors.New("prompt must be a text with at least one word, or a list of one such text")
	}
	return nil
}

func (c *completionRequest) limit() *int { return c.MaxTokens }

func (c *completionRequest) prompt(blockSize int) sequence {
	s := sequence{blockSize: blockSize}
	s.addText(c.Prompt[0])
	return s
}

func (c *completionRequest) body(r *reply) string {
	return fmt.Sprintf(`%s[{"index":0,"text":"%s","finish_reason":%q}],"usage":%s}`,
		r.head("cmpl", "text_completion"), r.text, r.ending("stop", "length"), r.chatUsage())
}

func (c *completionRequest) streamStart(r *reply) (opening, before, after string) {
	return "", "data: " + r.head("cmpl", "text_completion") + `[{"index":0,"text":"`, `","finish_reason":null}]}` + "\n\n"
}

func (c *completionRequest) streamEnd(r *reply) string {
	return c.StreamOptions.streamEnd(r, r.head("cmpl", "text_completion"), `"text":""`)
}
