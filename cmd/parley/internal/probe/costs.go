package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	shortPrompt = 32 // tokens
	longPrompt  = 8192
	shortReply  = 16
)

// probeAlone times ever longer prompts, one at a time, and then each length again.
func (p *prober) probeAlone(ctx context.Context) {
	short, ok := p.warmUp(ctx)
	if !ok {
		return
	}
	calls, output := []call{short}, clamp(p.replyTokens(500*time.Millisecond), shortReply, 32)
	for size := 4 * shortPrompt; ; size = min(4*size, longPrompt, p.promptTokens(5*time.Second)) {
		r := p.request(min(size, p.allowance()/3), output)
		if r.Prompt < p.longest*3/2 {
			break
		}
		c := p.sendOne(ctx, r)
		if !c.ok() || c.TTFTMS == nil { // It may exceed a context window that the server does not report.
			if c.failed() {
				p.noteFailure(c)
			}
			break
		}
		calls, p.longest = append(calls, c), r.Prompt
		p.baseMs = min(p.baseMs, *c.TTFTMS)
		// The floor keeps noise from making prompts look free.
		p.tokenMs = max(*c.TTFTMS-p.baseMs, *c.TTFTMS/10) / float64(r.Prompt-short.Prompt)
	}
	for _, first := range calls {
		if c := p.sendOne(ctx, p.request(first.Prompt, output)); c.ok() {
			calls = append(calls, c)
		}
	}
	// Only the long prompts tell the cost of a token from that of its position, so they make a series of their own.
	isLong := func(c call) bool { return c.Prompt > p.longest/8 }
	p.keep(slices.DeleteFunc(slices.Clone(calls), isLong), false)
	p.keep(slices.DeleteFunc(calls, func(c call) bool { return !isLong(c) }), false)
}

// warmUp returns the second of two short requests, since a server's first is often slow.
func (p *prober) warmUp(ctx context.Context) (c call, ok bool) {
	for range 2 {
		if c = p.sendOne(ctx, p.request(shortPrompt, shortReply)); !c.ok() {
			err := fmt.Errorf("a short request failed (%s): check the server with parley diagnose", c.failure())
			if c.cancelled {
				err = errors.New("the server is too slow to probe, or its chat template too long for --budget: fit from a run of parley profile")
			}
			p.err = cmp.Or(p.err, err)
			return c, false
		}
		p.template = max(*c.PromptTokens-c.Prompt, 0)
	}
	if c.TTFTMS == nil || c.ITLMS == nil {
		p.err = errNoStream
		return c, false
	}
	p.longest, p.baseMs, p.tokenMs, p.decodeMs = c.Prompt, *c.TTFTMS, *c.TTFTMS/float64(*c.PromptTokens), *c.ITLMS
	p.batchMs = p.decodeMs
	return c, true
}

// probeMixed sends requests of many lengths at random times, twice. The second round is held out, and scores the fit.
func (p *prober) probeMixed(ctx context.Context) {
	const lasts, fewest, most = 9 * time.Second, 12, 48
	random, allowance := rand.New(rand.NewPCG(1, 2)), p.allowance()/2
	prompt := clamp(min(p.promptTokens(time.Second), allowance/fewest), shortPrompt, min(p.longest, 2048))
	output := clamp(p.replyTokens(1500*time.Millisecond), shortReply, 96)
	// The load is at most half of what the server could take, since near saturation small errors would swamp the timings.
	// On a GPU, whose batches cost little, it is also kept to about eight replies at once.
	meanPrompt, meanOutput := 0.34*float64(prompt), 0.54*float64(output)
	workMs := meanPrompt*p.tokenMs + meanOutput*p.batchMs/float64(p.Limits.MaxBatch)
	gap := duration(max(2*workMs, meanOutput*p.decodeMs/8))
	for _, heldOut := range []bool{false, true} {
		var calls []call
		var offset time.Duration
		for left := allowance; len(calls) < fewest || offset < lasts && len(calls) < most; {
			r := p.request(int(float64(prompt)/math.Pow(16, random.Float64())), int(float64(output)/math.Pow(4, random.Float64())))
			if left -= p.cost(r); left < 0 || offset > 2*lasts {
				break
			}
			calls = append(calls, call{Request: r, offset: offset})
			offset += time.Duration(random.ExpFloat64() * float64(gap))
		}
		p.keep(p.sendGroup(ctx, calls, 0), heldOut)
	}
}
