package endpoint

import (
	"fmt"
	"math"

	"github.com/goccy/go-json"
)

// number is a count of tokens, which some servers write as 24.0.
type number int

func (n *number) UnmarshalJSON(data []byte) error {
	var f float64
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	if math.Abs(f) > math.MaxInt32 {
		return fmt.Errorf("%s is no count of tokens", data)
	}
	*n = number(f)
	return nil
}

// known returns nil for a count that was not given.
func (n *number) known() *int { return (*int)(n) }

// text is a string, which some servers write as a list of parts or, for an id, as a number.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[':
		var parts []struct {
			Text string `json:"text"`
		}
		err := json.Unmarshal(data, &parts)
		for _, part := range parts {
			*t += text(part.Text)
		}
		return err
	case '"', 'n', '{':
		return json.Unmarshal(data, (*string)(t))
	}
	*t = text(data)
	return nil
}

// mixedText is a message's text, or a list of parts of which some may be reasoning, as Mistral sends it.
type mixedText struct{ text, thinking string }

func (c *mixedText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return (*text)(&c.text).UnmarshalJSON(data)
	}
	var parts []struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		Thinking text   `json:"thinking"`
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
