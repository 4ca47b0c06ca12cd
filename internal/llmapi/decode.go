package llmapi

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/goccy/go-json"
)

type decoder interface {
	// The content of the delta may share the memory of data, and is then valid only as long.
	decode(data []byte) (delta, error)
}

// delta is the content of one frame, or of a whole reply.
type delta struct {
	id                           string
	content, reasoning, toolCall string
	finish                       string
	usage                        Usage
	failure                      []byte // the server's report of an error
	last                         bool   // it is the last frame of the stream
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

// update takes the counts that a later frame has.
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

// patternDecoder is a decoder that saves parsing. Most servers send frame after frame that differ only
// in their content, so it remembers the bytes around that, and recognises the next such frame.
// It learns a pattern only from what the inner decoder returns, so the two always agree.
type patternDecoder struct {
	decoder
	key           string // what comes before the content, with its opening quote
	before, after []byte // around the content; before is empty if there is no pattern
	id            string
	misses        int       // tries at learning since a frame last matched
	buffer        [384]byte // for a usual pattern, where it costs no cache miss of its own
}

// maxMisses stops the learning on servers whose frames all differ, as each try costs a parse.
const maxMisses = 3

const maxPattern = 1024 // bytes

func (p *patternDecoder) decode(data []byte) (delta, error) {
	content, framed := p.between(data)
	if framed && isLiteral(content) {
		p.misses = 0
		return delta{id: p.id, content: unsafe.String(&content[0], len(content))}, nil // no copy: see decoder
	}
	d, err := p.decoder.decode(data)
	if err == nil && !framed && d.content != "" && d.finish == "" && p.misses < maxMisses {
		p.learn(data, d)
	}
	return d, err
}

func (p *patternDecoder) between(data []byte) (content []byte, framed bool) {
	rest, opens := bytes.CutPrefix(data, p.before)
	content, closes := bytes.CutSuffix(rest, p.after)
	return content, opens && closes && len(p.before) > 0
}

// learn guesses where the content of a frame is. It keeps the guess only if the frame,
// with other text in that place, decodes to that text and nothing else.
func (p *patternDecoder) learn(data []byte, d delta) {
	start := bytes.Index(data, []byte(p.key)) + len(p.key)
	if start < len(p.key) || len(data) > maxPattern {
		return
	}
	after, found := bytes.CutPrefix(data[start:], []byte(d.content))
	if !found || !isLiteral([]byte(d.content)) || !bytes.HasPrefix(after, []byte(`"`)) {
		return
	}
	p.misses++
	other := d.content + "?"
	trial := bytes.Join([][]byte{data[:start], after}, []byte(other))
	if got, err := p.decoder.decode(trial); err == nil && got.content == other && got.onlyContent() {
		trial = append(p.buffer[:0], trial...)
		p.before, p.after, p.id = trial[:start], trial[start+len(other):], got.id
	}
}

func (d *delta) onlyContent() bool {
	return d.reasoning == "" && d.toolCall == "" && d.finish == "" && d.usage == Usage{} && d.failure == nil && !d.last
}

// isLiteral reports whether text is not empty, and stands for itself inside a JSON string.
func isLiteral(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b == '"' || b == '\\' {
			return false
		}
	}
	return len(text) > 0 && utf8.Valid(text)
}
