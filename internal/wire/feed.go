package wire

import (
	"cmp"
	"io"
)

// Feed reads r into room, which is never empty, and tells took how many bytes came, until took returns false
// or r returns an error. It is cheaper than a loop of Read for a chunked body of a Pool, over plain HTTP on Linux.
func Feed(r io.Reader, room func() []byte, took func(n int) bool) error {
	for {
		if b, ok := r.(*body); ok && b.onSocket() {
			return b.feed(room, took)
		}
		if n, err := r.Read(room()); !took(n) || err != nil {
			return err
		}
	}
}

// onSocket reports whether the rest of the body is chunks that can be read straight from a socket with timestamps.
func (b *body) onSocket() bool {
	return b.err == nil && b.content == nil && b.buffered == 0 && b.conn == b.pooledConn.socket && b.pooledConn.socket.stamped
}

func (b *body) feed(room func() []byte, took func(n int) bool) error {
	err := b.pooledConn.socket.feed(room(), func(read []byte, readErr error) []byte {
		var n int
		if n, b.err = b.dechunk(read, readErr); !took(n) || b.err != nil {
			return nil
		}
		return room()
	})
	b.err = cmp.Or(b.err, err)
	b.releaseIfEnded()
	return b.err
}
