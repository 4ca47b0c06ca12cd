package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
)

// Pool is an http.RoundTripper for one origin, reached with no proxy. It speaks HTTP/1.1 with net/http's
// own writer and parser, but in the caller's goroutine. http.Transport keeps two more for each connection,
// and scanning thousands of their stacks makes the garbage collector hold up the reading of replies.
type Pool struct {
	dialer  *Dialer
	address string
	tls     *tls.Config // nil for plain HTTP

	mu   sync.Mutex
	idle []*pooledConn
}

// NewPool returns a Pool for the origin of u. config may be nil.
func NewPool(dialer *Dialer, u *url.URL, config *tls.Config) *Pool {
	p := &Pool{dialer: dialer, address: Address(u)}
	if u.Scheme == "https" {
		p.tls = cmp.Or(config, new(tls.Config)).Clone()
		p.tls.ServerName, p.tls.NextProtos = cmp.Or(p.tls.ServerName, u.Hostname()), nil
	}
	return p
}

// Address returns the host and port that u is dialled at.
func Address(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual[u.Scheme]))
}

// pooledConn is a connection of a Pool.
type pooledConn struct {
	net.Conn
	socket      *conn
	headerLimit int // bytes that the response's header may still take; negative once it is read
}

// MaxHeader is the most bytes that the header of a response may have.
const MaxHeader = 1 << 20

func (l *pooledConn) Read(p []byte) (int, error) {
	if l.headerLimit < 0 {
		return l.Conn.Read(p)
	}
	if l.headerLimit == 0 {
		return 0, errors.New("the header of the reply is over the limit of 1 MiB")
	}
	n, err := l.Conn.Read(p[:min(len(p), l.headerLimit)])
	l.headerLimit -= n
	return n, err
}

// smallBody is the most bytes that the sockets' buffers are sure to take from a writer with no reader.
const smallBody = 32 << 10

// Buffers belong to a request, not to a connection, so an idle connection holds none.
var (
	writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}
	readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 1<<10) }}
)

// RoundTrip never resends. Of httptrace, it calls GotConn, WroteRequest and GotFirstResponseByte, which must be set.
func (p *Pool) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	trace := httptrace.ContextClientTrace(ctx)
	l := p.takeIdle()
	reused := l != nil
	if !reused {
		var err error
		if l, err = p.connect(ctx); err != nil {
			return nil, err
		}
	}
	trace.GotConn(httptrace.GotConnInfo{Conn: l.Conn, Reused: reused, WasIdle: reused})

	b := &body{pool: p, pooledConn: l, reader: readers.Get().(*bufio.Reader)}
	b.stop = context.AfterFunc(ctx, func() { _ = l.socket.Close() })
	b.reader.Reset(l)
	// A server may refuse a request before it is all written, and then hang up or stop reading.
	// So a failed write only costs the connection, and a write that may block goes on beside the read.
	reusable := true
	if request.ContentLength <= smallBody {
		reusable = write(request, l) == nil
	} else {
		written := make(chan error, 1)
		b.written = written
		go func() { written <- write(request, l) }()
	}
	response, err := b.readHeader(request, trace)
	if err != nil {
		b.release(false)
		return nil, cmp.Or(ctx.Err(), err)
	}
	b.reusable = reusable && !response.Close
	if b.conn, b.buffered = l.Conn, b.reader.Buffered(); len(response.TransferEncoding) == 0 || response.Body == http.NoBody {
		b.content = response.Body
	}
	response.Body = b
	return response, nil
}

func write(request *http.Request, l *pooledConn) error {
	w := writers.Get().(*bufio.Writer)
	w.Reset(l.Conn)
	err := cmp.Or(request.Write(w), w.Flush())
	w.Reset(nil)
	writers.Put(w)
	return err
}

func (p *Pool) connect(ctx context.Context) (*pooledConn, error) {
	socket, err := p.dialer.dial(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	if p.tls == nil {
		return &pooledConn{Conn: socket, socket: socket}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.dialer.dialer.Timeout)
	defer cancel()
	tlsConn := tls.Client(socket, p.tls)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return &pooledConn{Conn: tlsConn, socket: socket}, nil
}

// takeIdle returns the newest idle connection that the server has not closed, or nil.
func (p *Pool) takeIdle() *pooledConn {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return nil
		}
		l := p.idle[last]
		p.idle[last], p.idle = nil, p.idle[:last]
		p.mu.Unlock()
		if stillIdle(l.socket.Conn) {
			return l
		}
		_ = l.socket.Close()
	}
}

// CloseIdleConnections closes the connections that no request is using.
func (p *Pool) CloseIdleConnections() {
	for l := p.takeIdle(); l != nil; l = p.takeIdle() {
		_ = l.socket.Close()
	}
}
