package sim

import (
	"errors"
	"fmt"
	"strings"

	json "github.com/goccy/go-json"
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
	if len(data) > 0 && data[0] == '"' {
		*p = prompts{""}
		return json.Unmarshal(data, &(*p)[0])
	}
	return json.Unmarshal(data, (*[]string)(p))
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

func (c *completionRequest) whole(r *reply) string {
	return fmt.Sprintf(`%s[{"index":0,"text":"%s","finish_reason":%q}],"usage":%s}`,
		r.head("cmpl", "text_completion"), r.text, r.ending("stop", "length"), r.chatUsage())
}

func (c *completionRequest) frames(r *reply) (opening, before, after string) {
	return "", "data: " + r.head("cmpl", "text_completion") + `[{"index":0,"text":"`, `","finish_reason":null}]}` + "\n\n"
}

func (c *completionRequest) closing(r *reply) string {
	return c.StreamOptions.closing(r, r.head("cmpl", "text_completion"), `"text":""`)
}
