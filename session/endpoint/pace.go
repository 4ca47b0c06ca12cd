package endpoint

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// stretch runs from one token chunk to the last. ITL is its time over the tokens that were made in it. The server's
// count may hold others too: those of the first chunk, and tokens with no text before it or after the last.
type stretch struct {
	*reply
	from   firstChunk
	chunks int
	tokens int  // the server's count
	hidden bool // reasoning is no part of it
}

// pace returns the inter token latency, and the time after the last token chunk that went to tokens with no text.
// Either is nil if it is unknown.
func (r *reply) pace(n outputCount, count counter) (itl, textless *float64) {
	s := stretch{reply: r, from: r.first, chunks: r.chunks, tokens: n.streamed}
	if n.answerOnly {
		s.from, s.chunks, s.hidden = r.firstAnswer, r.answerChunks, true
	}
	if s.chunks == 0 || r.whole {
		return nil, nil
	}
	within, more := s.divide(count, n.estimated)
	if s.chunks > 1 && within > 0 {
		itl = ms(s.perToken(within))
	}
	tail := s.tail()
	if most := float64(s.tokens-s.chunks) * float64(s.maxGap); s.chunks > 1 && most < float64(tail) {
		tail = time.Duration(most) // the finish reason was merely late
	}
	if more && tail > 0 {
		textless = ms(tail)
	}
	return itl, textless
}

func (s *stretch) span() time.Duration { return s.last.at.Sub(s.from.at) }
func (s *stretch) tail() time.Duration { return max(s.finished.at.Sub(s.last.at), 0) }

// perToken returns the time for each of the tokens within s. Chunks that came in one burst with the first were made
// before it arrived, so they are left out, unless they are most of the reply, which then shows no pace but theirs.
func (s *stretch) perToken(within int) time.Duration {
	gaps := s.chunks - 1
	if s.from.frame != s.first.frame || s.early == 0 || 2*s.early > gaps {
		return s.span() / time.Duration(within)
	}
	later := float64(within) * float64(gaps-s.early) / float64(gaps)
	return time.Duration(float64(s.last.at.Sub(s.earlyUntil)) / later)
}

// divide returns the tokens that were made within s, or 0 if there is no telling, and whether more may have followed.
// It takes the best evidence that there is, which is also the cheapest.
func (s *stretch) divide(count counter, estimated bool) (within int, more bool) {
	frames := s.last.frame - s.from.frame // a frame with no text may be a token too
	running := s.last.output - s.from.output
	stopToken := 0
	if s.finish != "length" {
		stopToken = 1
	}
	switch {
	case estimated:
		return s.tokens - max(count(s.from.text), 1), false
	case s.from.output > 0 && running >= max(s.chunks-1, 1):
		return running, s.usage.output > s.last.output
	case s.tokens <= s.chunks:
		return s.tokens - 1, false
	case !s.severalWords && s.tokens <= s.chunks+stopToken+s.chunks/50:
		return min(frames, s.tokens-1), !severalWords(s.from.text)
	}
	return s.divideByText(count, frames, stopToken)
}

// divideByText compares the server's count with what the text accounts for.
func (s *stretch) divideByText(count counter, frames, stopToken int) (within int, more bool) {
	reasoning := s.reasoning
	if s.hidden {
		reasoning = nil
	}
	text := string(slices.Concat(reasoning, s.content, s.toolCall))

	// Words will do for prose that ends without a wait, and they cost far less than the tokenizer.
	first, all := countWords(s.from.text), countWords(text)
	prose := s.severalWords && float64(all)*dearer >= float64(s.tokens) && s.tail() <= s.maxGap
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
		textTime := s.span().Seconds() * float64(all) / float64(max(later, 1))
		shown = max(int(math.Round(float64(s.tokens)*textTime/(textTime+s.tail().Seconds()))), least)
	}
	more = shown < s.tokens

	switch {
	case 2*max(all, frames) < shown:
		return 0, true
	case !s.severalWords && 10*later <= 11*(s.chunks-1):
		// A chunk is a token, but a server may hold back the bytes of a character, at a token for each.
		return min(frames+len(text)-utf8.RuneCountInString(text), max(shown-first, s.chunks-1)), more
	}
	return max(shown-max((shown*first+all/2)/all, 1), s.chunks-1), more
}

// severalWords reports whether text has a space after a word, which a single token hardly ever has.
func severalWords(text string) bool {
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
