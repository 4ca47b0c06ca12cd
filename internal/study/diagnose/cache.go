package diagnose

import (
	"context"

	"example.com/parley/dataset"
)

const cachePairs = 3

// probeCache sends a long prompt and then a follow-up in the same conversation, which a cache makes quick.
func (e *examiner) probeCache(ctx context.Context) {
	const roomForFollowUp = 24 // tokens
	tokens := e.longest
	if window := e.link.Server.ContextWindow; window > 0 {
		tokens = min(tokens, (window-2*(e.helloPrompt+e.brief)-roomForFollowUp)*9/10)
	} else {
		tokens -= tokens / 8
	}
	if tokens < 2*shortestPrompt {
		return
	}
	var cold, warm, paid []float64 // paid: the share of the history's prefill that a follow-up waited for again
	hit, reported := false, false
	for i := 0; i < cachePairs && !hit && e.mayGoOn(2+1+maxParallel); i++ {
		pair := e.play(ctx, 1, userTurn(e.brief, dataset.Part{Tokens: tokens}), userTurn(e.brief, dataset.Part{Text: "Go on."}))
		if len(pair) < 2 || !timed(pair[0]) || !timed(pair[1]) {
			continue
		}
		first, next := pair[0], pair[1]
		cold, warm = append(cold, wait(first)), append(warm, wait(next))
		e.ColdTTFTMS, e.FollowUpTTFTMS = rounded(median(cold)), rounded(median(warm))
		// Unrelated prompts share the tokens of the template, so a few cached tokens prove nothing.
		reported, hit = next.CachedTokens != nil, value(next.CachedTokens)-value(first.CachedTokens) >= tokens/4
		if cost := e.line.slope * float64(*first.PromptTokens); e.line.sure() && cost > 2*e.BaseSpread.usual() {
			paid = append(paid, 1+e.line.miss(point{float64(*next.PromptTokens), wait(next)})/cost)
		}
	}
	switch share := median(paid); { // NaN if timing cannot tell
	case hit:
		e.PrefixCache, e.CacheSource = new(true), "server"
	case share < 0.4 && *e.FollowUpTTFTMS < *e.ColdTTFTMS: // some servers report 0 whatever they cache
		e.PrefixCache, e.CacheSource = new(true), "timing"
	case reported:
		e.PrefixCache, e.CacheSource = new(false), "server"
	case share > 0.6:
		e.PrefixCache, e.CacheSource = new(false), "timing"
	}
}
