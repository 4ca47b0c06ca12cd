package endpoint

import (
	"context"
	"math"
	"strings"

	"example.com/parley/internal/words"
	"example.com/parley/session"
)

const (
	sampleWords    = 200
	minSampleWords = 10
	dearestWord    = 10 // tokens that a long word takes where each letter is one
)

// wordCost is the mean of a sample of words.
type wordCost struct{ letters, tokens float64 }

// calibrate measures what made-up words cost on the server, makes the Client allow for it, and
// returns the mean tokens of a word. base is the prompt tokens of the bare opening, or 0.
// The probes do not stream, since some servers give usage only then.
func (p *prober) calibrate(ctx context.Context, base, window int) float64 {
	if base == 0 && p.left > 1 {
		base = p.send(ctx, "", options{output: briefOutput}).reply.usage.prompt
	}
	if base == 0 {
		return 1 // no usage at all: the run reports its counts as estimates
	}
	n := sampleWords
	if window > 0 {
		n = min(n, (window-base-briefOutput)/dearestWord)
	}
	short, long, ok := p.measureWords(ctx, base, n)
	if !ok {
		p.note("gave no usable count of a trial prompt, so input lengths assume one token a word")
		return 1
	}
	if math.Abs(short.tokens-1) <= 0.01 && math.Abs(long.tokens-1) <= 0.01 {
		return 1
	}
	p.client.maker.PerWord, p.client.maker.PerLetter = fit(short, long)
	return math.Round((short.tokens+long.tokens)/2*1000) / 1000
}

// measureWords weighs n short and n long words, or fewer if they overflow the context.
func (p *prober) measureWords(ctx context.Context, base, n int) (short, long wordCost, ok bool) {
	for ; p.left > 0 && n >= minSampleWords; n /= 4 {
		var f *session.Failure
		if p.left == 1 {
			long, f = p.weigh(ctx, base, append(words.Sample(n/2, false), words.Sample(n/2, true)...))
			return long, long, f == nil && long.plausible()
		}
		if long, f = p.weigh(ctx, base, words.Sample(n, true)); f == nil {
			short, f = p.weigh(ctx, base, words.Sample(n, false))
		}
		if f == nil || f.Kind != session.KindContextOverflow {
			return short, long, f == nil && short.plausible() && long.plausible()
		}
	}
	return short, long, false
}

func (p *prober) weigh(ctx context.Context, base int, sample []string) (wordCost, *session.Failure) {
	text, n := strings.Join(sample, " "), float64(len(sample))
	x := p.send(ctx, text, options{output: briefOutput})
	return wordCost{letters: float64(len(text)+1)/n - 1, tokens: float64(x.reply.usage.prompt-base) / n}, x.failure
}

// plausible rules out constant and absurd usage. At worst a word takes a token for each byte,
// and the space before it three.
func (c wordCost) plausible() bool { return c.tokens >= 0.5 && c.tokens <= c.letters+3.5 }

// fit draws a line through the two costs, or a level one if that would make some word nearly free.
func fit(short, long wordCost) (perWord, perLetter float64) {
	const shortestWord = 3 // letters
	if long.letters > short.letters && long.tokens > short.tokens {
		perLetter = (long.tokens - short.tokens) / (long.letters - short.letters)
		perWord = short.tokens - perLetter*short.letters
		if perWord+perLetter*shortestWord >= 0.25 {
			return perWord, perLetter
		}
	}
	return (short.tokens + long.tokens) / 2, 0
}
