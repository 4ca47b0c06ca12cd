package endpoint

import (
	"bytes"
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

func ms(d time.Duration) *float64 { return new(millis.Of(d)) }

// timings returns a Result with the times of x, as far as it came.
func (x *exchange) timings() session.Result {
	result := session.Result{Sent: x.sent, Ended: x.ended, Resent: x.resent, EndMS: ms(x.ended.Sub(x.sent))}
	if x.attempt.connect > 0 {
		result.ConnectMS = ms(x.attempt.connect)
	}
	if lag, ok := x.attempt.watch.Lag(); ok {
		result.ReadLagMS = ms(lag)
	}
	r := &x.reply
	if x.failure == nil || r.chunks > 0 {
		result.Chunks = new(r.chunks)
	}
	if r.chunks > 0 && x.failure == nil {
		result.LatencyMS = ms(r.last.Sub(x.sent))
	}
	if r.chunks > 0 && !r.whole {
		result.TTFTMS = ms(r.first.Sub(x.sent))
	}
	if r.chunks > 1 {
		result.SecondTokenMS, result.MaxGapMS = ms(r.secondGap), ms(r.maxGap)
	}
	return result
}

// counter returns the tokens in a text.
type counter func(string) int

// outputCount divides up the tokens of a reply.
type outputCount struct {
	total     int
	streamed  int  // the tokens that ITL is spread over; 0 is unknown
	content   int  // what goes back in the history
	reasoning *int // nil if there is no sign of any, or no telling how much
	estimated bool // total is the tokenizer's

	answerOnly bool // streamed leaves out the reasoning, which was hidden or summarised
}

// count uses the tokenizer only for what the server's usage leaves open.
func (r *reply) count(count counter) outputCount {
	n := outputCount{total: r.usage.output, reasoning: r.usage.reasoning}
	shown := len(r.reasoning) > 0
	if shown && n.reasoning != nil && *n.reasoning == 0 {
		n.reasoning = nil // a server that does not count it
	}
	if n.total == 0 {
		return r.estimate(count)
	}
	if n.reasoning == nil && (shown || r.usage.thought) {
		if !shown || !count.covers(n.total, r.chunks, r.reasoning, r.content, r.toolCall) {
			n.content = min(n.total, count(string(r.content))) // an unknown part of the total was never sent
			return n
		}
		n.reasoning = new(count.share(n.total, r.reasoning, r.content, r.toolCall))
	}
	answer := n.total
	if n.reasoning != nil && *n.reasoning <= n.total { // else the total cannot include it
		answer -= *n.reasoning
	}
	n.streamed, n.content = n.total, answer
	if !shown || *n.reasoning > n.total || !count.covers(*n.reasoning, r.chunks-r.answerChunks, r.reasoning) {
		n.streamed, n.answerOnly = answer, true
	}
	if len(r.toolCall) > 0 || len(r.content) == 0 {
		n.content = count.share(answer, r.content, r.toolCall)
	}
	return n
}

// covers reports whether texts, which came in so many chunks, can be all of the server's tokens
// and no mere summary of them.
func (count counter) covers(tokens, chunks int, texts ...[]byte) bool {
	const (
		dearer = 1.5 // the server's tokenizer than ours
		marks  = 4   // tokens without text, such as those around reasoning
	)
	least := int(float64(tokens-marks) / dearer)
	return chunks >= least || count(string(bytes.Join(texts, nil))) >= least
}

func (r *reply) estimate(count counter) outputCount {
	n := outputCount{content: count(string(r.content)), estimated: r.chunks > 0}
	n.total = n.content + count(string(r.toolCall))
	if len(r.reasoning) > 0 {
		n.reasoning = new(count(string(r.reasoning)))
		n.total += *n.reasoning
	}
	n.streamed = n.total
	return n
}

// share returns how many of the server's total tokens fall to part, by the tokenizer's proportions.
func (count counter) share(total int, part []byte, others ...[]byte) int {
	own := count(string(part))
	if own == 0 {
		return 0
	}
	all := own
	for _, other := range others {
		all += count(string(other))
	}
	return (total*own + all/2) / all
}

// interTokenLatency is nil unless there were two chunks, and two tokens, to time.
func (r *reply) interTokenLatency(n outputCount) *float64 {
	first, chunks := r.first, r.chunks
	if n.answerOnly {
		first, chunks = r.firstAnswer, r.answerChunks
	}
	if chunks < 2 || n.streamed < 2 {
		return nil
	}
	return ms(r.last.Sub(first) / time.Duration(n.streamed-1))
}
