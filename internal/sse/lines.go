// Package sse reads the lines of a server-sent event stream without allocating.
package sse

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"example.com/parley/internal/wire"
)

// maxLine is the most bytes that a Reader holds at once.
const maxLine = 32 << 20

// ErrTooLong is returned for a line, or a Rest, that does not fit in maxLine bytes.
var ErrTooLong = errors.New("over the limit of 32 MiB")

const smallBuffer = 1024

var buffers = sync.Pool{New: func() any { return new([smallBuffer]byte) }}

// Reader splits a stream into lines. It reads only when it holds no whole line,
// so the line that it passes on was completed by the latest read.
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

// Each passes visit each line without its LF, CR or CRLF, valid only during the call. It returns nil once visit
// returns false, and otherwise the error that ended the source. Only io.EOF makes a line of an unfinished one.
func (r *Reader) Each(visit func(line []byte) bool) error {
	wanted, searched, afterCR := true, 0, false
	took := func(n int) bool {
		for r.end += n; wanted; searched = 0 {
			held := r.buf[r.start:r.end]
			i := lineEnd(held[searched:])
			if i < 0 {
				searched = len(held)
				return !r.full()
			}
			i += searched
			r.start += i + 1
			if i > 0 || !afterCR || held[i] == '\r' { // else it is the LF of a CRLF
				wanted = visit(held[:i])
			}
			afterCR = held[i] == '\r'
		}
		return false
	}
	if took(0) && r.err == nil {
		r.err = wire.Feed(r.source, r.room, took)
	}
	switch {
	case !wanted:
		return nil
	case r.full():
		r.err = ErrTooLong
	case r.start < r.end && errors.Is(r.err, io.EOF) && !visit(r.buf[r.start:r.end]):
		return nil
	}
	return r.err
}

// lineEnd returns the index of the first CR or LF, or -1. It is several times as fast as bytes.IndexAny.
func lineEnd(data []byte) int {
	const step = 1024 // so that a stream without LF is not searched to its end for each line
	for from := 0; from < len(data); from += step {
		part := data[from:min(from+step, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if lf >= 0 {
			return from + lf
		}
	}
	return -1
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

// fill reads once.
func (r *Reader) fill() {
	if r.full() {
		r.err = ErrTooLong
		return
	}
	var n int
	n, r.err = r.source.Read(r.room())
	r.end += n
}

func (r *Reader) full() bool { return r.end-r.start >= maxLine }

// room returns where the next read goes.
func (r *Reader) room() []byte {
	if r.start > 0 {
		r.start, r.end = 0, copy(r.buf, r.buf[r.start:r.end])
	}
	if r.end == len(r.buf) {
		grown := make([]byte, 2*len(r.buf))
		copy(grown, r.buf)
		r.buf = grown
	}
	return r.buf[r.end:]
}

// Field splits a line into its field name and value. A comment has an empty name.
func Field(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte(":"))
	return name, bytes.TrimSpace(value)
}
