package wire

import (
	"errors"
	"io"
)

// dechunker strips HTTP's chunked framing in place. With a thousand streams, each buffer that a token
// passes through is a cache miss, and net/http's reader costs four of them. It may also read the
// socket twice before it returns, which would give the first bytes the stamp of the second read.
type dechunker struct {
	state  chunkState
	size   int64 // of the chunk, or what is left of it
	digits int
}

type chunkState uint8

const (
	inSize chunkState = iota
	afterSize
	inData
	afterData
	beforeTrailer
	inTrailer
	ended
)

var errFraming = errors.New("malformed chunked encoding")

// strip moves the content among the next bytes p to its front. At the end of the body it returns io.EOF,
// and trailing says whether more bytes followed.
func (d *dechunker) strip(p []byte) (n int, trailing bool, err error) {
	for rest := p; len(rest) > 0; {
		if d.state == inData {
			moved := copy(p[n:], rest[:min(int64(len(rest)), d.size)])
			n, rest, d.size = n+moved, rest[moved:], d.size-int64(moved)
			if d.size == 0 {
				d.state = afterData
			}
			continue
		}
		if !d.step(rest[0]) {
			return n, true, errFraming
		}
		if rest = rest[1:]; d.state == ended {
			return n, len(rest) > 0, io.EOF
		}
	}
	return n, false, nil
}

// step takes one byte of framing, and reports whether it is in order.
func (d *dechunker) step(b byte) bool {
	const maxDigits = 16
	switch {
	case b == '\r':
	case b == '\n':
		return d.endLine()
	case d.state == inSize && (b == ';' || b == ' ' || b == '\t'):
		d.state = afterSize
	case d.state == inSize:
		digit := hexDigit(b)
		d.size, d.digits = d.size<<4|digit, d.digits+1
		return d.size >= 0 && d.digits <= maxDigits
	case d.state == afterData:
		return false
	case d.state == beforeTrailer:
		d.state = inTrailer
	}
	return true
}

func (d *dechunker) endLine() bool {
	switch {
	case d.state == afterData:
		*d = dechunker{}
	case d.state == inTrailer:
		d.state = beforeTrailer
	case d.state == beforeTrailer:
		d.state = ended
	case d.digits == 0:
		return false
	case d.size == 0:
		d.state = beforeTrailer
	default:
		d.state = inData
	}
	return true
}

// hexDigit returns -1 for any other byte.
func hexDigit(b byte) int64 {
	switch lower := b | 0x20; {
	case '0' <= b && b <= '9':
		return int64(b - '0')
	case 'a' <= lower && lower <= 'f':
		return int64(lower-'a') + 10
	}
	return -1
}
