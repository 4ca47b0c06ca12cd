package llmapi

import (
	"bytes"
	"unicode/utf8"
	"unsafe"
)

// patternDecoder is a decoder that saves parsing. Most servers send frame after frame that differ only
// in their content, so it remembers the bytes around that, and recognises the next such frame.
// The decoder within stays the only judge of what a frame means.
type patternDecoder struct {
	decoder
	key           string // what stands before the content, with its opening quote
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
// with other text in that place, says that text and nothing else.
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
