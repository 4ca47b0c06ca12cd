package llmapi

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/parley/internal/millis"
)

// interval runs from one token chunk to the last. ITL is its time over the tokens that were made in it. The server's
// count may hold others too: those of the first chunk, and tokens with no text before it or after the last.
type interval struct {
	*Reply
	from       firstChunk
	chunks     int
	tokens     int  // the server's count
	answerOnly bool // reasoning is no part of it
}

// ITL returns the inter token latency in milliseconds, and the time after the last token chunk that went to tokens with no text.
// Either is nil if it is unknown.
func (r *Reply) ITL(n OutputCount, count Counter) (itl, textless *float64) {
	s := interval{Reply: r, from: r.first, chunks: r.Chunks, tokens: n.streamed}
	if n.answerOnly {
		s.from, s.chunks, s.answerOnly = r.firstAnswer, r.answerChunks, true
	}
	if s.chunks == 0 || r.Whole {
		return nil, nil
	}
	within, more := s.tokensWithin(count, n.Estimated)
	if s.chunks > 1 && within > 0 {
		itl = new(millis.Of(s.perToken(within)))
	}
	tail := s.tail()
	if most := float64(s.tokens-s.chunks) * float64(s.MaxGap); s.chunks > 1 && most < float64(tail) {
		tail = time.Duration(most) // the finish reason was merely late
	}
	if more && tail > 0 {
		textless = new(millis.Of(tail))
	}
	return itl, textless
}

func (s *interval) duration() time.Duration { return s.last.at.Sub(s.from.at) }
func (s *interval) tail() time.Duration     { return max(s.finished.at.Sub(s.last.at), 0) }

// perToken returns the time for each of the tokens within s. Chunks that came in one burst with the first were made
// before it arrived, so they are left out, unless they are most of the reply, as then no other gaps are left to time.
func (s *interval) perToken(within int) time.Duration {
	gaps := s.chunks - 1
	if s.from.frame != s.first.frame || s.firstBurstChunks == 0 || 2*s.firstBurstChunks > gaps {
		return s.duration() / time.Duration(within)
	}
	later := float64(within) * float64(gaps-s.firstBurstChunks) / float64(gaps)
	return time.Duration(float64(s.last.at.Sub(s.firstBurstEnd)) / later)
}

// tokensWithin returns the tokens that were made within s, or 0 if that is unknown, and whether more may have followed.
// It takes the best evidence that there is, which is also the cheapest.
func (s *interval) tokensWithin(count Counter, estimated bool) (within int, more bool) {
	frames := s.last.frame - s.from.frame // a frame with no text may be a token too
	running := s.last.output - s.from.output
	stopToken := 0
	if s.Finish != "length" {
		stopToken = 1
	}
	switch {
	case estimated:
		return s.tokens - max(count(s.from.text), 1), false
	case s.from.output > 0 && running >= max(s.chunks-1, 1):
		return running, s.Usage.Output > s.last.output
	case s.tokens <= s.chunks:
		return s.tokens - 1, false
	case !s.multiWord && s.tokens <= s.chunks+stopToken+s.chunks/50:
		return min(frames, s.tokens-1), !isMultiWord(s.from.text)
	}
	return s.tokensWithinByText(count, frames, stopToken)
}

// tokensWithinByText compares the server's count with what the text accounts for.
func (s *interval) tokensWithinByText(count Counter, frames, stopToken int) (within int, more bool) {
	reasoning := s.Reasoning
	if s.answerOnly {
		reasoning = nil
	}
	text := string(slices.Concat(reasoning, s.Content, s.ToolCall))

	// Counting words is enough for prose that ends without a wait, and they cost far less than the tokenizer.
	first, all := countWords(s.from.text), countWords(text)
	prose := s.multiWord && float64(all)*maxTokenRatio >= float64(s.tokens) && s.tail() <= s.MaxGap
	if all < s.tokens-stopToken && !prose {
		first, all = count(s.from.text), count(text)
	}
	first = max(first, 1)
	later := max(all-first, s.chunks-1)
	all = first + later

	// Tokens that the text does not account for were made in the wait for the finish reason, as far as that goes.
	shown := s.tokens
	if least := max(min(all, s.tokens-max(s.finished.frame-s.last.frame-1, 0)), s.chunks); all == s.tokens-stopToken {
		shown = all
	} else if s.tail() > 0 {
		textTime := s.duration().Seconds() * float64(all) / float64(max(later, 1))
		shown = max(int(math.Round(float64(s.tokens)*textTime/(textTime+s.tail().Seconds()))), least)
	}
	more = shown < s.tokens

	switch {
	case 2*max(all, frames) < shown:
		return 0, true
	case !s.multiWord && 10*later <= 11*(s.chunks-1):
		// A chunk is a token, but a server may hold back the bytes of a character, at a token for each.
		return min(frames+len(text)-utf8.RuneCountInString(text), max(shown-first, s.chunks-1)), more
	}
	return max(shown-max((shown*first+all/2)/all, 1), s.chunks-1), more
}

// isMultiWord reports whether text has a space after a word, which a single token hardly ever has.
func isMultiWord(text string) bool {
	for i := 1; i < len(text); i++ {
		if text[i] == ' ' && text[i-1] > ' ' {
			return true
		}
	}
	return false
}

func countWords(text string) (n int) {
	for range strings.FieldsSeq(text) {
		n++
	}
	return n
}

// burstGap is shorter than any model takes for a token, so chunks that are closer came in one burst.
const burstGap = 200 * time.Microsecond

// Buffered reports whether the token chunks were held back on the way: they came in bursts,
// after waits in which a model could have made them, and Parley did not read late.
func (r *Reply) Buffered(sent time.Time, readLag time.Duration) bool {
	const (
		minBurst     = 6 // chunks on average; a step of speculative decoding yields fewer
		minSoleBurst = 4
		minPause     = 20 * time.Millisecond // between bursts
		minWait      = 50 * time.Millisecond // before a sole burst
		lateRead     = 25 * time.Millisecond
	)
	chunks := time.Duration(r.Chunks)
	if r.last.at.Sub(sent) < chunks*time.Millisecond {
		return false // the server is just fast
	}
	if r.last.at.Sub(r.first.at) < (chunks-1)*burstGap {
		return r.Chunks >= minSoleBurst && r.first.at.Sub(sent) >= minWait && readLag < lateRead
	}
	return r.Chunks >= minBurst*r.bursts && r.MaxGap >= minPause && readLag < min(r.MaxGap/2, lateRead)
}
