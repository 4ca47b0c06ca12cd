package diagnose

import (
	"context"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

const cachePairs = 3

// probeCache sends a long prompt and then a follow-up in the same conversation, which a cache makes quick.
func (e *prober) probeCache(ctx context.Context) {
	const roomForFollowUp = 24 // tokens
	tokens := e.longest
	if window := e.conn.Server.ContextWindow; window > 0 {
		tokens = min(tokens, (window-2*(e.helloPrompt+e.shortOutput)-roomForFollowUp)*9/10)
	} else {
		tokens -= tokens / 8
	}
	if tokens < 2*shortestPrompt {
		return
	}
	var pairs []followUp
	for i := 0; i < cachePairs && e.canContinue(2+1+maxParallel); i++ {
		r := e.play(ctx, 1, userTurn(e.shortOutput, dataset.Part{Tokens: tokens}), userTurn(e.shortOutput, dataset.Part{Text: "Go on."}))
		if len(r) < 2 || !timed(r[0]) || !timed(r[1]) {
			continue
		}
		pairs = append(pairs, followUp{r[0], r[1]})
		if e.judgeCache(pairs); orZero(e.PrefixCache) && e.CacheSource == "server" {
			return
		}
	}
}

// followUp is the two turns of a conversation.
type followUp struct{ first, next session.Record }

func (e *prober) judgeCache(pairs []followUp) {
	var cold, warm, recomputed []float64 // recomputed is the share of the history that a follow-up prefilled again.
	hit, reported := false, false
	for _, p := range pairs {
		cold, warm = append(cold, waitMS(p.first)), append(warm, waitMS(p.next))
		// Unrelated prompts share the tokens of the template, so a few cached tokens prove nothing.
		hit = hit || orZero(p.next.CachedTokens)-orZero(p.first.CachedTokens) >= *p.first.PromptTokens/4
		reported = p.next.CachedTokens != nil
		if cost := e.line.slope * float64(*p.first.PromptTokens); e.line.significant() && cost > 2*e.BaseSpread.width() {
			recomputed = append(recomputed, 1+e.line.residual(point{float64(*p.next.PromptTokens), waitMS(p.next)})/cost)
		}
	}
	e.ColdTTFTMS, e.FollowUpTTFTMS = rounded(median(cold)), rounded(median(warm))
	switch share := median(recomputed); { // NaN if timing cannot tell
	case hit:
		e.PrefixCache, e.CacheSource = new(true), "server"
	case share < 0.4 && *e.FollowUpTTFTMS < *e.ColdTTFTMS: // some servers report 0 whatever they cache
		e.PrefixCache, e.CacheSource = new(true), "timing"
	case reported:
		e.PrefixCache, e.CacheSource = new(false), "server"
	case share > 0.6:
		e.PrefixCache, e.CacheSource = new(false), "timing"
	default:
		e.PrefixCache, e.CacheSource = nil, ""
	}
}
