// Package sse reads the lines of a server-sent event stream without allocating.
package sse

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// maxLine is the most bytes that a Reader holds at once.
const maxLine = 32 << 20

// ErrTooLong is returned for a line, or a Rest, that does not fit in maxLine bytes.
var ErrTooLong = errors.New("over the limit of 32 MiB")

const smallBuffer = 1024

var buffers = sync.Pool{New: func() any { return new([smallBuffer]byte) }}

// Reader splits a stream into lines. It reads only when it holds no whole line,
// so the line that it returns was completed by the latest read.
type Reader struct {
	source     io.Reader
	pooled     *[smallBuffer]byte
	buf        []byte
	start, end int // buf[start:end] is read but not returned
	err        error
}

// NewReader returns a Reader of source. Release it after use.
func NewReader(source io.Reader) *Reader {
	pooled := buffers.Get().(*[smallBuffer]byte)
	return &Reader{source: source, pooled: pooled, buf: pooled[:]}
}

// Release gives up the buffer, and with it every slice that r returned.
func (r *Reader) Release() {
	buffers.Put(r.pooled)
	r.pooled, r.buf = nil, nil
}

// Ended reports whether the source has returned an error or io.EOF.
func (r *Reader) Ended() bool { return r.err != nil }

// First skips white space and a byte order mark, and returns the next byte without consuming it.
func (r *Reader) First() (byte, error) {
	for {
		for ; r.start < r.end; r.start++ {
			switch b := r.buf[r.start]; b {
			case ' ', '\t', '\r', '\n', 0xEF, 0xBB, 0xBF:
			default:
				return b, nil
			}
		}
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
}

// Line returns the next line without its LF or CRLF, valid until the next call.
// With an error it returns what there was of an unfinished line.
func (r *Reader) Line() ([]byte, error) {
	for searched := 0; ; r.fill() {
		held := r.buf[r.start:r.end]
		if i := bytes.IndexByte(held[searched:], '\n'); i >= 0 {
			r.start += searched + i + 1
			return bytes.TrimSuffix(held[:searched+i], []byte("\r")), nil
		}
		if r.err != nil {
			r.start = r.end
			return held, r.err
		}
		searched = len(held)
	}
}

// Rest returns all that is left, with the error that ended it: io.EOF if it is whole.
func (r *Reader) Rest() ([]byte, error) {
	for r.err == nil {
		r.fill()
	}
	rest := r.buf[r.start:r.end]
	r.start = r.end
	return rest, r.err
}

// fill makes room and reads once.
func (r *Reader) fill() {
	if r.start > 0 {
		r.start, r.end = 0, copy(r.buf, r.buf[r.start:r.end])
	}
	if r.end == len(r.buf) {
		if r.end >= maxLine {
			r.err = ErrTooLong
			return
		}
		grown := make([]byte, 2*len(r.buf))
		copy(grown, r.buf)
		r.buf = grown
	}
	var n int
	n, r.err = r.source.Read(r.buf[r.end:])
	r.end += n
}

// Field splits a line into its field name and value. A comment has an empty name.
func Field(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte(":"))
	return name, bytes.TrimSpace(value)
}
