package endpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"example.com/parley/internal/sse"
	"example.com/parley/session"
)

// maxReply is the most text, in bytes, that one reply may have.
const maxReply = 64 << 20

// reply gathers a server's answer, streamed or whole.
type reply struct {
	onFirstToken func() // may be nil
	onMerge      func() // a frame came in one read with the token chunk before it; may be nil
	onFinish     func() // may be nil
	maxChunks    int    // give up after so many; 0 is never

	id, finish                   string
	content, reasoning, toolCall []byte
	usage                        usage

	whole             bool // it came as one JSON value, so there is no first token to time
	merged            bool // a token chunk came in one read with the one before
	severalWords      bool // some token chunk after the first held more than a word
	frames, chunks    int
	answerChunks      int // token chunks with more than reasoning
	bursts            int // runs of token chunks, each within burstGap of the one before
	secondGap, maxGap time.Duration
	ended             time.Time // the last frame

	last, finished     position // of the last token chunk, and of the finish reason
	first, firstAnswer firstChunk

	early      int       // token chunks that followed the first in the same burst
	earlyUntil time.Time // the last of those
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

// read reads a body by what it holds, since Content-Type and the request are poor guides.
// arrived tells when the bytes last read came in.
func (r *reply) read(lines *sse.Reader, d decoder, arrived func() time.Time) *session.Failure {
	first, err := lines.First()
	switch {
	case errors.Is(err, io.EOF):
		return fail(session.KindStreamCut, "the reply was empty; some servers answer so when the prompt is too long")
	case err != nil:
		return brokenOff(err)
	case first == '<':
		return fail(session.KindBadResponse, "the reply is a web page, perhaps for a login: check the URL and the key")
	case first == '{':
		return r.readWhole(lines, d, arrived)
	}
	return (&stream{reply: r, decoder: d, arrived: arrived}).read(lines)
}

func (r *reply) readWhole(lines *sse.Reader, d decoder, arrived func() time.Time) *session.Failure {
	body, err := lines.Rest()
	if !errors.Is(err, io.EOF) {
		return brokenOff(err)
	}
	r.whole = true
	all, err := d.decode(body)
	if err != nil && errors.Is(json.NewDecoder(bytes.NewReader(body)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF) {
		return brokenOff(io.ErrUnexpectedEOF)
	}
	if err != nil {
		return fail(session.KindBadResponse, "the reply is malformed (%v): %s", err, body)
	}
	if f := r.add(all, arrived()); f != nil {
		return f
	}
	if r.finish == "" && r.chunks == 0 {
		return fail(session.KindBadResponse, "the reply has neither text nor a finish reason: %s", body)
	}
	return nil
}

// add takes in a frame that arrived at the given time.
func (r *reply) add(d delta, at time.Time) *session.Failure {
	if d.failure != nil {
		return reported(d.failure)
	}
	if r.chunks > 0 && at.Equal(r.last.at) && r.onMerge != nil {
		r.onMerge()
	}
	r.frames++
	r.ended = at
	r.usage.update(d.usage)
	if r.id == "" {
		r.id = d.id
	}
	here := position{at, r.frames, d.usage.output}
	if d.hasText() {
		r.content = append(r.content, d.content...)
		r.reasoning = append(r.reasoning, d.reasoning...)
		r.toolCall = append(r.toolCall, d.toolCall...)
		r.addChunk(&d, here)
	}
	if d.content != "" || d.toolCall != "" {
		if r.answerChunks++; r.answerChunks == 1 {
			r.firstAnswer = firstChunk{here, strings.Clone(d.content + d.toolCall)}
		}
	}
	if d.usage.output == 0 && r.usage.output < r.chunks && d.hasText() {
		r.usage.output = 0 // a running total that the stream has left behind
	}
	if d.finish != "" {
		if r.finish == "" {
			r.finished = here
			if r.onFinish != nil {
				r.onFinish()
			}
		}
		r.finish = d.finish
	}
	switch {
	case d.finish == "abort" || d.finish == "error":
		return fail(session.KindServerError, "the server gave up on the reply: its finish reason is %q", d.finish)
	case len(r.content)+len(r.reasoning)+len(r.toolCall) > maxReply:
		return fail(session.KindBadResponse, "the reply is over the limit of %d MiB", maxReply>>20)
	case r.overran():
		return fail(session.KindBadResponse, "the reply ran far past its token limit")
	}
	return nil
}

func (r *reply) overran() bool { return r.maxChunks > 0 && r.chunks > r.maxChunks }

func (r *reply) addChunk(d *delta, here position) {
	r.chunks++
	if r.chunks == 1 {
		r.first, r.last, r.bursts = firstChunk{here, strings.Clone(d.reasoning + d.content + d.toolCall)}, here, 1
		if r.onFirstToken != nil {
			r.onFirstToken()
		}
		return
	}
	r.severalWords = r.severalWords || severalWords(d.content) || severalWords(d.reasoning) || severalWords(d.toolCall)
	gap := here.at.Sub(r.last.at)
	if gap > burstGap {
		r.bursts++
	} else if r.bursts == 1 {
		r.early, r.earlyUntil = r.early+1, here.at
	}
	r.merged = r.merged || gap == 0
	if r.chunks == 2 {
		r.secondGap = gap
	}
	r.last, r.maxGap = here, max(r.maxGap, gap)
}

func brokenOff(err error) *session.Failure {
	if errors.Is(err, sse.ErrTooLong) {
		return fail(session.KindBadResponse, "a line of the reply is %v", err)
	}
	return fail(session.KindStreamCut, "the reply broke off: %v", err)
}
