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
	lag, read := x.attempt.watch.Lag()
	if read {
		result.ReadLagMS = ms(lag)
	}
	r := &x.reply
	if x.failure == nil || r.chunks > 0 {
		result.Chunks = new(r.chunks)
	}
	if r.chunks > 0 && x.failure == nil {
		result.LatencyMS = ms(r.last.at.Sub(x.sent))
	}
	if r.chunks > 0 && !r.whole {
		result.TTFTMS = ms(r.first.at.Sub(x.sent))
	}
	if r.chunks > 1 {
		result.SecondTokenMS, result.MaxGapMS = ms(r.secondGap), ms(r.maxGap)
		result.Buffered = r.buffered(x.sent, lag)
	}
	return result
}

// burstGap is less than any model takes for a token.
const burstGap = 200 * time.Microsecond

// buffered reports whether the token chunks were held back on the way: they came in bursts,
// after waits in which a model could have made them, and Parley did not read late.
func (r *reply) buffered(sent time.Time, readLag time.Duration) bool {
	const (
		leastBurst     = 6 // chunks on average; a step of speculative decoding yields fewer
		leastSoleBurst = 4
		leastPause     = 20 * time.Millisecond // between bursts
		leastWait      = 50 * time.Millisecond // before a sole burst
		lateRead       = 25 * time.Millisecond
	)
	chunks := time.Duration(r.chunks)
	if r.last.at.Sub(sent) < chunks*time.Millisecond {
		return false // the server is just fast
	}
	if r.last.at.Sub(r.first.at) < (chunks-1)*burstGap {
		return r.chunks >= leastSoleBurst && r.first.at.Sub(sent) >= leastWait && readLag < lateRead
	}
	return r.chunks >= leastBurst*r.bursts && r.maxGap >= leastPause && readLag < min(r.maxGap/2, lateRead)
}

// counter returns the tokens in a text.
type counter func(string) int

// dearer is how many tokens the server's tokenizer may well make of one of ours, or of a word.
const dearer = 1.5

// outputCount divides up the tokens of a reply.
type outputCount struct {
	total     int
	streamed  int  // the tokens that may have come as text; 0 is unknown
	content   int  // what goes back in the history
	reasoning *int // nil if there is no sign of any, or no telling how much
	estimated bool // total is the tokenizer's

	answerOnly bool // streamed leaves out the reasoning, which was hidden or summarised
}

// count uses the tokenizer only for what the server's usage leaves open.
func (r *reply) count(count counter) outputCount {
	n := outputCount{total: r.usage.generated(), reasoning: r.usage.reasoning}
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
	const marks = 4 // tokens without text, such as those around reasoning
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
