package endpoint

import (
	"context"
	"math"
	"strings"

	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/words"
	"example.com/parley/session"
)

const (
	sampleWords    = 200
	minSampleWords = 10
	maxWordTokens  = 10 // tokens that a long word takes where each letter is one
)

// wordCost is the mean length of a sample of words, in letters and in tokens.
type wordCost struct{ letters, tokens float64 }

// calibrate measures what made-up words cost on the server, and makes the Client allow for it.
// base is the prompt tokens of the prober's prompt alone, or 0.
// The probes do not stream, since some servers give usage only then.
func (p *prober) calibrate(ctx context.Context, base, window int) {
	if base == 0 && p.requestsLeft > 1 {
		base = p.send(ctx, "", llmapi.Options{Output: shortOutput}).reply.Usage.Prompt
	}
	if base == 0 {
		return // no usage at all: the run reports its counts as estimates
	}
	n := sampleWords
	if window > 0 {
		n = min(n, (window-base-shortOutput)/maxWordTokens)
	}
	short, long, ok := p.measureWords(ctx, base, n)
	switch {
	case ok:
		p.client.setWordCost(short, long)
		p.client.calibrated = true
	case long.letters > 0 && long.tokens == 0:
		p.client.constantUsage = base
		p.note("reports the same usage for every prompt, so the tokenizer's counts stand in")
	default:
		p.note("gave no usable count of a trial prompt, so input lengths are estimates")
	}
}

// setWordCost makes prompts allow for what short and long words cost.
func (c *Client) setWordCost(short, long wordCost) {
	if short.tokens <= 0 || long.tokens <= 0 || math.Abs(short.tokens-1) <= 0.01 && math.Abs(long.tokens-1) <= 0.01 {
		c.maker.PerWord, c.maker.PerLetter, c.tokensPerWord = 0, 0, 1
		return
	}
	c.maker.PerWord, c.maker.PerLetter = fitWordCost(short, long)
	c.tokensPerWord = math.Round((short.tokens+long.tokens)/2*1000) / 1000
}

func costOf(sample []string, tokens int) wordCost {
	n := float64(len(sample))
	return wordCost{letters: float64(len(strings.Join(sample, ""))) / n, tokens: float64(tokens) / n}
}

func (c *Client) localWordCost(sample []string) wordCost {
	return costOf(sample, c.count(strings.Join(sample, " ")))
}

// measureWords measures n short and n long words, or fewer if they overflow the context.
func (p *prober) measureWords(ctx context.Context, base, n int) (short, long wordCost, ok bool) {
	for ; p.requestsLeft > 0 && n >= minSampleWords; n /= 4 {
		var f *session.Failure
		if p.requestsLeft == 1 {
			long, f = p.probeWordCost(ctx, base, append(words.Sample(n/2, false), words.Sample(n/2, true)...))
			return long, long, f == nil && long.plausible()
		}
		if long, f = p.probeWordCost(ctx, base, words.Sample(n, true)); f == nil {
			short, f = p.probeWordCost(ctx, base, words.Sample(n, false))
		}
		if f == nil || f.Kind != session.KindContextOverflow {
			return short, long, f == nil && short.plausible() && long.plausible()
		}
	}
	return short, long, false
}

func (p *prober) probeWordCost(ctx context.Context, base int, sample []string) (wordCost, *session.Failure) {
	x := p.send(ctx, strings.Join(sample, " "), llmapi.Options{Output: shortOutput})
	return costOf(sample, x.reply.Usage.Prompt-base), x.failure
}

// plausible rules out constant and absurd usage. At worst a word takes a token for each byte,
// and the space before it three.
func (c wordCost) plausible() bool { return c.tokens >= 0.5 && c.tokens <= c.letters+3.5 }

// fitWordCost draws a line through the two costs, or a level one if that would make some word nearly free.
func fitWordCost(short, long wordCost) (perWord, perLetter float64) {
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
