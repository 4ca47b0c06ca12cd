package genaiperf

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
)

// objectWriter writes nested JSON objects piece by piece, laid out as Python's json.dumps(indent=2) does.
type objectWriter struct {
	w       io.Writer
	pending []byte
	depth   int
	empty   bool // the innermost open object has no key yet
}

func (o *objectWriter) raw(text string) { o.pending = append(o.pending, text...) }

func (o *objectWriter) open() {
	o.raw("{")
	o.depth++
	o.empty = true
}

func (o *objectWriter) close() {
	o.depth--
	if !o.empty {
		o.newLine()
	}
	o.raw("}")
	o.empty = false
}

func (o *objectWriter) newLine() {
	o.raw("\n")
	for range o.depth {
		o.raw("  ")
	}
}

// key starts a member, whose value must follow.
func (o *objectWriter) key(name string) *objectWriter {
	if !o.empty {
		o.raw(",")
	}
	o.empty = false
	o.newLine()
	o.text(name)
	o.raw(": ")
	return o
}

func (o *objectWriter) text(s string) {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		o.pending = append(append(append(o.pending, '"'), s...), '"')
		return
	}
	quoted, _ := json.Marshal(s) //nolint:errchkjson // a string always encodes
	o.pending = append(o.pending, quoted...)
}

// float writes 5 as 5.0, so that Python reads a float.
func (o *objectWriter) float(v float64) {
	format := byte('f')
	if v != 0 && (v < 1e-4 || v >= 1e16) {
		format = 'e'
	}
	start := len(o.pending)
	o.pending = strconv.AppendFloat(o.pending, v, format, -1, 64)
	if format == 'f' && !slices.Contains(o.pending[start:], '.') {
		o.raw(".0")
	}
}

func (o *objectWriter) flush() error {
	_, err := o.w.Write(o.pending)
	o.pending = o.pending[:0]
	return err
}
