package endpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/sse"
	"example.com/parley/internal/wire"
	"example.com/parley/session"
)

const (
	// After its last frame a response is read to its end, which frees the connection.
	// The turn waits drainWait for that, and the connection is dropped after drainLimit.
	drainWait  = 5 * time.Millisecond
	drainLimit = time.Second
	maxDrain   = 64 << 10 // bytes
	// idleCloseSlack is how much longer than a round trip the close of an idle connection may take to show.
	idleCloseSlack = 250 * time.Millisecond
)

// sessionTokenHeader is how a router such as llm-d's pins a session: the client sends back what it was given.
const sessionTokenHeader = "X-Session-Token"

// exchange is one request and what came of it.
type exchange struct {
	target  *target
	header  http.Header // adds to the target's
	body    []byte
	reply   llmapi.Reply
	attempt *attempt // the last one

	sessionToken string  // from the response
	secrets      secrets // the Client's, and the session tokens sent and received

	resent      bool
	finishTimer *time.Timer
	sent, ended time.Time
	failure     *session.Failure
	bodyInUse   bool // net/http may still be reading body, so it must not be changed
}

// attempt is one try at sending a request.
type attempt struct {
	watch             wire.Watch
	began             time.Time
	connected, reused bool
	connect           time.Duration // 0 if a connection stood ready
	written, answered atomic.Bool
}

func (a *attempt) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			a.connected, a.reused = true, info.Reused
			if !info.WasIdle {
				a.connect = time.Since(a.began)
			}
			a.watch.Attach(info.Conn)
		},
		WroteRequest:         func(httptrace.WroteRequestInfo) { a.written.Store(true) },
		GotFirstResponseByte: func() { a.answered.Store(true) },
	})
}

// newRequest returns a request with the target's headers, which win over those in more.
func (t *target) newRequest(ctx context.Context, method string, u *url.URL, more http.Header) *http.Request {
	header := make(http.Header, len(t.header)+len(more))
	maps.Copy(header, more)
	maps.Copy(header, t.header)
	return (&http.Request{Method: method, URL: u, Header: header, Host: header.Get("Host")}).WithContext(ctx)
}

// do sends the request and reads the reply.
func (c *Client) do(ctx context.Context, x *exchange) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.config.Timeout, errTimeout)
	var transport http.RoundTripper = c.proxied
	if x.target.pool != nil {
		transport = x.target.pool
	}
	c.requests.Add(1)
	response, err := x.try(ctx, transport)
	if err != nil && ctx.Err() == nil && x.hitIdleClose() {
		// Others in the pool may be closed too.
		x.bodyInUse = !x.attempt.written.Load()
		c.requests.Add(1)
		response, err = x.try(ctx, c.unpooled)
	}
	x.reply.OnFinish = func() { x.finishTimer = time.AfterFunc(c.finishWait, cancel) }
	unread := false
	if err != nil {
		x.failure = x.attempt.failure(err)
	} else {
		x.sessionToken = response.Header.Get(sessionTokenHeader)
		unread = x.read(response, c.api, &c.frames, cancel)
	}
	x.secrets = c.secrets.with(sessionTokenHeader, x.header.Get(sessionTokenHeader), x.sessionToken)
	if x.finishTimer != nil {
		x.finishTimer.Stop()
	}
	x.setTimes()
	if x.failure != nil {
		if interrupted := c.contextFailure(ctx); interrupted != nil && x.failure.HTTPStatus == 0 {
			x.failure = interrupted
		}
		x.failure.Message = x.secrets.clean(c.withHint(x.failure.Message, x.body))
	}
	if unread {
		drain(response.Body, cancel)
	} else {
		if response != nil {
			_ = response.Body.Close()
		}
		cancel()
	}
	x.bodyInUse = x.bodyInUse || !x.attempt.written.Load()
}

func (x *exchange) try(ctx context.Context, transport http.RoundTripper) (*http.Response, error) {
	began := time.Now()
	if x.resent = x.attempt != nil; x.resent {
		began = x.attempt.began // the lost try is part of getting a connection, not of Parley's own lag
	}
	x.attempt = &attempt{began: began}
	request := x.target.newRequest(x.attempt.trace(ctx), http.MethodPost, x.target.generateURL, x.header)
	// net/http sends the headers in a packet of their own unless the body has just this type.
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(x.body)), int64(len(x.body))
	response, err := transport.RoundTrip(request)
	if x.attempt.connected && !x.attempt.reused {
		x.target.connectTime.Store(int64(x.attempt.connect))
	}
	return response, err
}

// hitIdleClose reports whether the attempt failed because the server was closing the connection for being idle.
// That shows within a round trip. A later close is a request that the server took and dropped, and a second try would hide it.
func (x *exchange) hitIdleClose() bool {
	a, roundTrip := x.attempt, time.Duration(x.target.connectTime.Load())
	return a.reused && !a.answered.Load() && time.Since(a.began) <= roundTrip+idleCloseSlack
}

// failure classifies an error that came before any response.
func (a *attempt) failure(err error) *session.Failure {
	switch {
	case !a.connected || wire.RefusedCertificate(err): // under TLS 1.3, that alert follows the handshake
		return connectFailure(err)
	case !a.answered.Load():
		return fail(session.KindConnect, "the connection closed before any answer: %v", err)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*os.SyscallError)):
		return fromAPI(llmapi.ReadFailure(err))
	}
	return fail(session.KindBadResponse, "%v", err)
}

// read reads the reply, and reports whether it is complete while the response has yet to end.
func (x *exchange) read(response *http.Response, api *llmapi.API, frames *atomic.Int64, cancel context.CancelFunc) (unread bool) {
	if response.StatusCode/100 != 2 {
		defer time.AfterFunc(drainLimit, cancel).Stop() // The body of an error may never end.
	}
	body, f := llmapi.Body(response)
	if f != nil {
		x.failure = fromAPI(f)
		return false
	}
	lines := sse.NewReader(body)
	defer lines.Release()
	x.reply.OnMerge = x.attempt.watch.Merged
	x.failure = fromAPI(x.reply.Read(api, lines, func() time.Time {
		frames.Add(1)
		return x.attempt.watch.Arrived()
	}))
	return x.failure == nil && !lines.Ended()
}

func (x *exchange) setTimes() {
	var written bool
	if x.sent, written = x.attempt.watch.Sent(); !written {
		x.sent = x.attempt.began.Add(x.attempt.connect)
	}
	x.ended = x.reply.Ended
	if x.failure != nil {
		x.ended = time.Now()
	}
}

// drain reads body to its end and then calls cancel, without letting a slow server hold the caller.
func drain(body io.ReadCloser, cancel context.CancelFunc) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		defer time.AfterFunc(drainLimit, cancel).Stop()
		_, _ = io.CopyN(io.Discard, body, maxDrain) // an error only costs the connection
		_ = body.Close()
	}()
	select {
	case <-done:
	case <-time.After(drainWait):
	}
}
