package diagnose

import (
	"context"
	"math"

	"example.com/parley/dataset"
)

const (
	shortestPrompt = 16 // tokens
	longestPrompt  = 8000
	longestWaitMS  = 5000
	prefillTokens  = 100_000 // of all prompts together, as a hosted API charges for them
	// laterRequests is what the probes of the cache and of parallel requests may need.
	laterRequests = 2*cachePairs + 1 + maxParallel
)

// probePrefill lengthens an uncached prompt as far as it may, and then repeats both ends until the slope has converged.
func (e *prober) probePrefill(ctx context.Context) {
	maxSize := longestPrompt
	if window := e.conn.Server.ContextWindow; window > 0 {
		maxSize = min(maxSize, (window-e.helloPrompt-e.shortOutput)*9/10) // Synthetic lengths are not exact on every tokenizer.
	}
	shortest := min(shortestPrompt, maxSize/4)
	var points []point
	size, repeats := min(2*shortest, maxSize), 0
	for spent := 0; spent+size <= prefillTokens && shortest > 0 && e.canContinue(1+laterRequests); {
		tokens := size
		if repeats%3 == 1 {
			tokens = shortest
		}
		spent += tokens
		r, ok := e.sendOne(ctx, userTurn(e.shortOutput, dataset.Part{Tokens: tokens}))
		if !ok {
			if tokens > e.longest { // It may have exceeded a context window that the server does not report.
				maxSize = max(tokens/2, e.longest, shortest)
				size = maxSize
			}
			continue
		}
		points = append(points, point{float64(*r.PromptTokens - orZero(r.CachedTokens)), waitMS(r)})
		e.longest, e.LongestPrompt = max(e.longest, tokens), new(max(orZero(e.LongestPrompt), *r.PromptTokens))
		e.line = fit(points, e.BaseSpread.width()/3)
		if longer := min(e.nextPromptSize(size, waitMS(r)), maxSize); tokens == size && longer > size+size/4 {
			size, repeats = longer, 0
		} else if repeats++; e.line.converged(repeats) {
			break
		}
	}
	if e.line.significant() {
		e.PrefillMSPerToken, e.PrefillPerSecond = rounded(e.line.slope), rounded(1000/e.line.slope)
		e.PrefillError = rounded(2 * e.line.slopeError / e.line.slope)
	} else if e.line.slopeError > 0 {
		e.PrefillAtMost = rounded(max(e.line.slope, 0) + 3*e.line.slopeError)
	}
}

// nextPromptSize returns up to four times size, but no more than should give a first token after 5 s.
func (e *prober) nextPromptSize(size int, lastMS float64) int {
	base := *e.BaseTTFTMS
	allowed := math.Max(longestWaitMS-base, base/2) // a server that is always slow still needs a slope
	return int(float64(size) * min(4, allowed/max(lastMS-base, 1)))
}
