package llmapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"example.com/parley/internal/sse"
)

// maxReply is the most text, in bytes, that one reply may have.
const maxReply = 64 << 20

// Reply is a server's answer, streamed or whole, and the times at which it came. The zero Reply is ready to Read.
// A frame is one JSON event of a stream, and a token chunk is a frame with text.
type Reply struct {
	OnFirstToken func() // may be nil
	OnMerge      func() // a frame came in one read with the token chunk before it; may be nil
	OnFinish     func() // may be nil
	MaxChunks    int    // the most token chunks to read; 0 is no limit

	ID, Finish                   string
	Content, Reasoning, ToolCall []byte
	Usage                        Usage

	Whole             bool // it came as one JSON value, so there is no first token to time
	Merged            bool // a token chunk came in one read with the one before
	multiWord         bool // some token chunk after the first held more than a word
	frames, Chunks    int
	answerChunks      int // token chunks with more than reasoning
	bursts            int // runs of token chunks, each within burstGap of the one before
	SecondGap, MaxGap time.Duration
	Ended             time.Time // the last frame

	last, finished     position // of the last token chunk, and of the finish reason
	first, firstAnswer firstChunk

	firstBurstChunks int       // token chunks that followed the first in the same burst
	firstBurstEnd    time.Time // the last of those
}

// position is the place of a frame in its stream.
type position struct {
	at     time.Time
	frame  int
	output int // the server's running count, or 0 if the frame has none
}

// firstChunk is a token chunk from which ITL may be timed.
type firstChunk struct {
	position
	text string
}

// Read reads the body of a 2xx response. It tells a stream from a whole reply by the first byte, since Content-Type
// and the request are poor guides. It calls arrived once for each frame, for the time when the last read came in.
func (r *Reply) Read(a *API, lines *sse.Reader, arrived func() time.Time) *Failure {
	d := a.newDecoder()
	first, err := lines.First()
	switch {
	case errors.Is(err, io.EOF):
		return fail(kindStreamCut, "the reply was empty; some servers answer so when the prompt is too long")
	case err != nil:
		return ReadFailure(err)
	case first == '<':
		return fail(kindBadResponse, "the reply is a web page, perhaps for a login: check the URL and the key")
	case first == '{':
		return r.readWhole(lines, d, arrived)
	}
	return (&stream{reply: r, decoder: d, arrived: arrived}).read(lines)
}

func (r *Reply) readWhole(lines *sse.Reader, d decoder, arrived func() time.Time) *Failure {
	body, err := lines.Rest()
	if !errors.Is(err, io.EOF) {
		return ReadFailure(err)
	}
	r.Whole = true
	all, err := d.decode(body)
	if err != nil && errors.Is(json.NewDecoder(bytes.NewReader(body)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF) {
		return ReadFailure(io.ErrUnexpectedEOF)
	}
	if err != nil {
		return fail(kindBadResponse, "the reply is malformed (%v): %s", err, body)
	}
	if f := r.add(all, arrived()); f != nil {
		return f
	}
	if r.Finish == "" && r.Chunks == 0 {
		return fail(kindBadResponse, "the reply has neither text nor a finish reason: %s", body)
	}
	return nil
}

// add records a frame that arrived at the given time.
func (r *Reply) add(d delta, at time.Time) *Failure {
	if d.failure != nil {
		return inBandFailure(d.failure)
	}
	if r.Chunks > 0 && at.Equal(r.last.at) && r.OnMerge != nil {
		r.OnMerge()
	}
	r.frames++
	r.Ended = at
	r.Usage.update(d.usage)
	if r.ID == "" {
		r.ID = d.id
	}
	here := position{at, r.frames, d.usage.Output}
	if d.hasText() {
		r.Content = append(r.Content, d.content...)
		r.Reasoning = append(r.Reasoning, d.reasoning...)
		r.ToolCall = append(r.ToolCall, d.toolCall...)
		r.addChunk(&d, here)
	}
	if d.content != "" || d.toolCall != "" {
		if r.answerChunks++; r.answerChunks == 1 {
			r.firstAnswer = firstChunk{here, strings.Clone(d.content + d.toolCall)}
		}
	}
	if d.usage.Output == 0 && r.Usage.Output < r.Chunks && d.hasText() {
		r.Usage.Output = 0 // The server stopped updating its running total.
	}
	if d.finish != "" {
		if r.Finish == "" {
			r.finished = here
			if r.OnFinish != nil {
				r.OnFinish()
			}
		}
		r.Finish = d.finish
	}
	switch {
	case d.finish == "abort" || d.finish == "error":
		return fail(kindServerError, "the server gave up on the reply: its finish reason is %q", d.finish)
	case len(r.Content)+len(r.Reasoning)+len(r.ToolCall) > maxReply:
		return fail(kindBadResponse, "the reply is over the limit of %d MiB", maxReply>>20)
	case r.Overran():
		return fail(kindBadResponse, "the reply ran far past its token limit")
	}
	return nil
}

// FirstToken returns when the first token chunk arrived, and LastToken when the last one did.
func (r *Reply) FirstToken() time.Time { return r.first.at }
func (r *Reply) LastToken() time.Time  { return r.last.at }

// Overran reports whether Read gave up at MaxChunks.
func (r *Reply) Overran() bool { return r.MaxChunks > 0 && r.Chunks > r.MaxChunks }

func (r *Reply) addChunk(d *delta, here position) {
	r.Chunks++
	if r.Chunks == 1 {
		r.first, r.last, r.bursts = firstChunk{here, strings.Clone(d.reasoning + d.content + d.toolCall)}, here, 1
		if r.OnFirstToken != nil {
			r.OnFirstToken()
		}
		return
	}
	r.multiWord = r.multiWord || isMultiWord(d.content) || isMultiWord(d.reasoning) || isMultiWord(d.toolCall)
	gap := here.at.Sub(r.last.at)
	if gap > burstGap {
		r.bursts++
	} else if r.bursts == 1 {
		r.firstBurstChunks, r.firstBurstEnd = r.firstBurstChunks+1, here.at
	}
	r.Merged = r.Merged || gap == 0
	if r.Chunks == 2 {
		r.SecondGap = gap
	}
	r.last, r.MaxGap = here, max(r.MaxGap, gap)
}

// Reasoned reports whether the model reasoned apart from its content, whether or not that was shown.
func (r *Reply) Reasoned() bool {
	return len(r.Reasoning) > 0 || r.Usage.reasoned || r.Usage.Reasoning != nil && *r.Usage.Reasoning > 0
}
