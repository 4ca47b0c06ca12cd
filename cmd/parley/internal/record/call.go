package record

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"example.com/parley/internal/calllog"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/sse"
	"example.com/parley/internal/tokens"
)

// maxRequest limits a request's body after it is decompressed.
const maxRequest = 64 << 20

// exchange is a call on its way through the proxy.
type exchange struct {
	*Recorder
	api            *llmapi.API
	header         http.Header // the request's
	start, ended   time.Time
	request, reply spool
	replyCoding    string // set before the reply's first byte
	answered       bool   // the upstream sent a response of any status
	done           chan struct{}
}

// begin starts to follow a call. It returns nil if there is no memory for it.
func (r *Recorder) begin(api *llmapi.API, request *http.Request) *exchange {
	r.tally.begun.Add(1)
	if !r.memory.TryAcquire(callMemory) {
		r.tally.add(calllog.Call{}, errMemory)
		return nil
	}
	x := &exchange{Recorder: r, api: api, header: request.Header, start: time.Now(), done: make(chan struct{})}
	x.request.init(r.memory)
	x.reply.init(r.memory)
	r.tally.inFlight.Add(1)
	go x.follow()
	return x
}

// observe copies the body of a response, unless that is an error. With no reply to read, the call counts as failed.
func (x *exchange) observe(response *http.Response) {
	if x.answered = true; response.StatusCode/100 == 2 {
		x.replyCoding = response.Header.Get("Content-Encoding")
		response.Body = tee{response.Body, &x.reply}
	}
}

// end is called when the response has been passed on, or has broken off.
func (x *exchange) end() {
	x.tally.inFlight.Add(-1)
	x.ended = time.Now()
	x.request.close()
	x.reply.close()
	close(x.done)
}

// follow reads the bodies and logs the call.
func (x *exchange) follow() {
	defer x.memory.Release(callMemory)
	call, err := x.read()
	if requestLost, replyLost := x.request.discard(), x.reply.discard(); requestLost || replyLost {
		err = errMemory
	}
	if err != nil {
		x.tally.add(call, err)
		return
	}
	x.log.append(call)
}

func (x *exchange) read() (call calllog.Call, err error) {
	defer func() {
		if recover() != nil { // No body may take the proxy down with its parser.
			err = errReply
		}
	}()
	call.Start = x.start.UTC()
	reply, err := x.readReply(&call)
	x.reply.discard()
	<-x.done
	if err != nil {
		return call, err
	}
	call.End = cmp.Or(call.End, x.ended).UTC()

	x.cores <- struct{}{}
	defer func() { <-x.cores }()
	if !call.Failed {
		output := reply.Count(tokens.Count)
		call.PromptTokens, call.CachedTokens = reply.Usage.Prompt, reply.Usage.Cached
		call.OutputTokens, call.Estimated = output.Total, output.Estimated
		if x.tally.metrics != nil && !reply.Buffered(x.start, 0) {
			call.ITLMS, _ = reply.ITL(output, tokens.Count)
		}
		call.Reply = new(x.parser.Streamed(string(reply.Content), string(reply.ToolCall)))
	}
	if x.readRequest(&call) != nil && x.answered { // An upstream that is down leaves the body unread.
		return call, errRequest
	}
	x.setIDs(&call, reply.ID)
	return call, nil
}

// readReply sets the times of a call, or marks it as failed.
func (x *exchange) readReply(call *calllog.Call) (*llmapi.Reply, error) {
	reply := new(llmapi.Reply)
	x.reply.await()
	body, err := decompress(&x.reply, x.replyCoding)
	if err != nil {
		return nil, errReply
	}
	defer func() { _ = body.Close() }()
	lines := sse.NewReader(body)
	defer lines.Release()
	switch failure := reply.Read(x.api, lines, func() time.Time { return x.reply.arrived }); {
	case failure == nil:
		call.End = x.reply.arrived // The client has not seen the end by then, so its next call starts later.
	case failure.Kind == "bad_response":
		return nil, errReply
	default:
		call.Failed = true
	}
	if !reply.Whole && reply.Chunks > 0 {
		call.FirstToken = reply.FirstToken().UTC()
	}
	return reply, nil
}

// readRequest sets the prompt of a call, and counts its tokens if the server did not.
func (x *exchange) readRequest(call *calllog.Call) error {
	source, err := decompress(&x.request, x.header.Get("Content-Encoding"))
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	body, err := io.ReadAll(io.LimitReader(source, maxRequest))
	if err != nil {
		return err
	}
	parser, estimate := x.parser, !call.Failed && call.PromptTokens == 0
	parser.KeepText = parser.KeepText || estimate
	if err := parser.Request(call, body); err != nil || !estimate || call.Prompt == nil {
		return err
	}
	call.PromptTokens, call.Estimated = x.counts.prompt(call.Prompt, x.api != llmapi.Completions), true
	if !x.parser.KeepText {
		for i := range call.Prompt {
			call.Prompt[i].JSON = nil
		}
	}
	return nil
}

// setIDs hashes the ids that the client gave, since they may name a user. It uses no key, so that they outlast a restart.
func (x *exchange) setIDs(call *calllog.Call, replyID string) {
	session, agent, parent := sessionIDs(x.header)
	call.Session, call.Agent, call.Parent = cmp.Or(session, call.Session), agent, parent
	if trace := x.header.Get("X-Litellm-Trace-Id"); call.Session == "" && trace != "" {
		call.Session, call.Traced = trace, true
	}
	// A reader drops a call whose id it has seen, and some servers draw theirs from a few short ones.
	// Only a response's id is needed, as a later request may name it.
	const shortestUnique = 20
	if call.ID = replyID; x.api != llmapi.Responses || len(replyID) < shortestUnique {
		call.ID = rand.Text()
	}
	for _, id := range []*string{&call.ID, &call.Previous, &call.Session, &call.Agent, &call.Parent} {
		if *id != "" {
			*id = calllog.Parser{}.Hash("id", *id)
		}
	}
}

func decompress(body io.Reader, coding string) (io.ReadCloser, error) {
	switch strings.ToLower(coding) {
	case "", "identity", "none", "utf-8": // Some servers put the charset here.
		return io.NopCloser(body), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return io.NopCloser(brotli.NewReader(body)), nil
	case "zstd":
		d, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxRequest))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return nil, errors.ErrUnsupported
}
