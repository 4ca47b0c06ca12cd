package llmapi

import (
	"fmt"
	"math"

	"github.com/goccy/go-json"
)

type decoder interface {
	// The content of the delta may share the memory of data, and is then valid only as long.
	decode(data []byte) (delta, error)
}

// delta is what one frame, or a whole reply, says.
type delta struct {
	id                           string
	content, reasoning, toolCall string
	finish                       string
	usage                        Usage
	failure                      []byte // the server's report of an error
	last                         bool   // the stream has no more to say
}

func (d *delta) hasText() bool { return d.content != "" || d.reasoning != "" || d.toolCall != "" }

// Usage is the server's own counts. A prompt or output of 0 is unknown.
type Usage struct {
	Prompt, Output    int
	Cached, Reasoning *int
	reasoned          bool // the model reasoned, whether or not that is shown or counted
	reasoningApart    bool // output leaves out the reasoning
}

// withTotal returns u with what the server's total of all tokens shows: whether output includes the reasoning.
func (u Usage) withTotal(total tokenCount) Usage {
	u.reasoningApart = u.Reasoning != nil && *u.Reasoning > 0 && int(total) == u.Prompt+u.Output+*u.Reasoning
	return u
}

// generated returns all the tokens that the model made, or 0 if that is unknown.
func (u *Usage) generated() int {
	if u.reasoningApart {
		return u.Output + *u.Reasoning
	}
	return u.Output
}

// update takes what a later frame knows.
func (u *Usage) update(later Usage) {
	u.reasoned = u.reasoned || later.reasoned
	if later.Prompt > 0 {
		u.Prompt = later.Prompt
	}
	if later.Output > 0 {
		u.Output = later.Output
	}
	if later.Cached != nil && *later.Cached >= 0 {
		u.Cached = later.Cached
	}
	if later.Reasoning != nil && *later.Reasoning >= 0 {
		u.Reasoning, u.reasoningApart = later.Reasoning, later.reasoningApart
	}
}

// tokenCount is a count of tokens, which some servers write as 24.0.
type tokenCount int

func (n *tokenCount) UnmarshalJSON(data []byte) error {
	var f float64
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	if math.Abs(f) > math.MaxInt32 {
		return fmt.Errorf("%s is no count of tokens", data)
	}
	*n = tokenCount(f)
	return nil
}

// known returns nil for a count that was not given.
func (n *tokenCount) known() *int { return (*int)(n) }

// looseText is a string, which some servers write as a list of parts or, for an id, as a number.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[':
		var parts []struct {
			Text string `json:"text"`
		}
		err := json.Unmarshal(data, &parts)
		for _, part := range parts {
			*t += looseText(part.Text)
		}
		return err
	case '"', 'n', '{':
		return json.Unmarshal(data, (*string)(t))
	}
	*t = looseText(data)
	return nil
}

// mixedText is a message's text, or a list of parts of which some may be reasoning, as Mistral sends it.
type mixedText struct{ text, thinking string }

func (c *mixedText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return (*looseText)(&c.text).UnmarshalJSON(data)
	}
	var parts []struct {
		Type     string    `json:"type"`
		Text     string    `json:"text"`
		Thinking looseText `json:"thinking"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "thinking" || part.Type == "reasoning" {
			c.thinking += string(part.Thinking) + part.Text
		} else {
			c.text += part.Text
		}
	}
	return err
}
