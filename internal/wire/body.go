package wire

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"
)

// body is the body of a response. It frees its connection at its end, and closes it otherwise.
type body struct {
	pool       *Pool
	pooledConn *pooledConn
	reader     *bufio.Reader // nil once released
	content    io.Reader     // nil for a chunked body, which is read from conn
	conn       net.Conn
	buffered   int // bytes that were read with the header
	chunks     dechunker
	reusable   bool
	written    <-chan error // the outcome of a write that goes on beside the read; may be nil
	stop       func() bool  // the watch on the request's context
	err        error        // that ended it
}

func (b *body) readHeader(request *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	b.pooledConn.headerLimit = MaxHeader
	if _, err := b.reader.Peek(1); err != nil {
		return nil, err
	}
	trace.GotFirstResponseByte()
	for {
		response, err := http.ReadResponse(b.reader, request)
		if err != nil || response.StatusCode >= http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols {
			b.pooledConn.headerLimit = -1
			return response, err
		}
	}
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.content != nil {
		n, b.err = b.content.Read(p)
	}
	for b.content == nil && n == 0 && b.err == nil && len(p) > 0 {
		n, b.err = b.readChunked(p)
	}
	b.releaseIfEnded()
	return n, b.err
}

func (b *body) releaseIfEnded() {
	if b.err != nil {
		b.release(b.reusable && errors.Is(b.err, io.EOF))
	}
}

func (b *body) readChunked(p []byte) (n int, readErr error) {
	if b.buffered > 0 {
		n, readErr = b.reader.Read(p)
		b.buffered -= n
	} else {
		n, readErr = b.conn.Read(p)
	}
	return b.dechunk(p[:n], readErr)
}

// dechunk leaves the content of what was read at its start.
func (b *body) dechunk(read []byte, readErr error) (int, error) {
	n, trailing, err := b.chunks.strip(read)
	b.reusable = b.reusable && !trailing && readErr == nil
	if errors.Is(readErr, io.EOF) {
		readErr = io.ErrUnexpectedEOF
	}
	return n, cmp.Or(err, readErr)
}

func (b *body) Close() error {
	if b.err == nil {
		b.err = http.ErrBodyReadAfterClose
		b.release(false)
	}
	return nil
}

// endWrite breaks off a write that has outlasted the response, and reports whether the request went out whole.
func (b *body) endWrite() bool {
	if b.written == nil {
		return true
	}
	_ = b.pooledConn.socket.SetWriteDeadline(origin) // it fails only on a closed socket, where the write does too
	return <-b.written == nil && b.pooledConn.socket.SetWriteDeadline(time.Time{}) == nil
}

func (b *body) release(reuse bool) {
	if whole := b.endWrite(); b.stop() && whole && reuse && b.reader.Buffered() == 0 {
		b.pool.mu.Lock()
		b.pool.idle = append(b.pool.idle, b.pooledConn)
		b.pool.mu.Unlock()
	} else {
		_ = b.pooledConn.socket.Close()
	}
	b.reader.Reset(nil)
	readers.Put(b.reader)
	b.reader = nil
}
