package probe

import (
	"context"
	"slices"
	"time"
)

// probeCache sends new prompts until the oldest is no longer cached, and then sends them again, newest first,
// until they miss. The hits add up to the cache's size. Oldest first, each miss would evict what comes next.
func (p *prober) probeCache(ctx context.Context) {
	size := min(p.longest, 4096, max(p.promptTokens(time.Second), 8*shortPrompt), p.allowance()/8)
	if !p.Limits.AtLeast.KVTokens {
		size = min(size, p.Limits.KVTokens/8)
	}
	first := p.sendOne(ctx, p.request(size, 1))
	again := p.sendOne(ctx, first.Request)
	if !p.answered(first, again) {
		return
	}
	counted := p.countedHit(again) > 0
	switch timed := *first.TTFTMS > 1.5*p.baseMs+5; {
	case counted:
	case timed && p.timedHit(first, again) > 0: // Some servers report 0 whatever they cache.
		p.notef("The server counts no cached tokens, so the size of its prefix cache comes from timings, to within about %d tokens.", size)
	case timed || again.CachedTokens != nil:
		p.Limits.CacheTokens = new(0)
		p.notef("A prompt that was sent twice was not cached, so the server is taken to have no prefix cache. Behind a router, probe one replica.")
		return
	default:
		p.notef("The server counts no cached tokens, and reads prompts too quickly for timings to show a cache.")
		return
	}
	// lookUp returns how many tokens of an earlier call are still cached.
	lookUp := func(earlier call) (tokens int, ok bool) {
		c := p.sendOne(ctx, earlier.Request)
		switch {
		case !p.answered(c):
			return 0, false
		case counted:
			return p.countedHit(c), true
		}
		return p.timedHit(earlier, c), true
	}

	// Half of the tokens and a third of the time are kept for the lookups.
	each, stopAt := *first.PromptTokens, timeLeft(ctx)/3
	sent, held, overflowed := []call{first}, 1, false // sent is in order of last use, and so many of them are known to fit
	for more := true; more && !overflowed; {
		for len(sent) < held+held/4+2 && more {
			c := p.sendOne(ctx, p.request(size, 1))
			if more = p.answered(c); more {
				sent = append(sent, c)
				more = timeLeft(ctx) > stopAt && p.allowance() > (len(sent)+3)*p.cost(c.Request)
			}
		}
		tokens, ok := lookUp(sent[0])
		if !ok {
			break
		}
		sent = append(sent[1:], sent[0])
		if overflowed = tokens < each/2; !overflowed {
			held = len(sent)
		}
	}
	p.Limits.CacheTokens, p.Limits.AtLeast.CacheTokens = new(held*each), true
	if !overflowed {
		return
	}
	total, misses := 0, 0
	for _, c := range slices.Backward(sent) {
		tokens, ok := lookUp(c)
		if !ok {
			p.Limits.CacheTokens = new(max(total, held*each))
			return
		}
		// It takes two misses in a row, since a single slow answer may be noise.
		if tokens > 0 {
			total, misses = total+misses*each+tokens, 0
		} else if misses++; misses == 2 {
			break
		}
	}
	// If all of them hit, the miss that ended the filling was no eviction.
	p.Limits.CacheTokens, p.Limits.AtLeast.CacheTokens = &total, total == len(sent)*each
	// In vLLM and SGLang one pool is both the cache and the KV memory, and counts measure it more finely than a burst does.
	if kv := p.Limits.KVTokens; counted && !p.Limits.AtLeast.KVTokens && total > kv*95/100 && total < kv*110/100 {
		p.Limits.KVTokens = total
	}
}

// answered reports whether the calls can be timed, and notes why not.
func (p *prober) answered(calls ...call) bool {
	for _, c := range calls {
		if c.failed() {
			p.noteFailure(c)
		}
		if !c.ok() || c.TTFTMS == nil {
			return false
		}
	}
	return true
}

// countedHit returns the prompt tokens that the server says were cached. All prompts share the template, so that is no hit.
func (p *prober) countedHit(c call) int {
	const lastBlock = 128 // tokens at most, which are computed even after a hit
	switch {
	case c.CachedTokens == nil || *c.CachedTokens <= p.template+8:
		return 0
	case *c.CachedTokens >= *c.PromptTokens-lastBlock:
		return *c.PromptTokens
	}
	return *c.CachedTokens
}

// timedHit returns the whole prompt if its second TTFT was nearer to that of a short prompt than to its first, and else 0.
func (p *prober) timedHit(first, again call) int {
	cold := min(*first.TTFTMS, p.baseMs+float64(first.Prompt)*p.tokenMs)
	if *again.TTFTMS < (p.baseMs+cold)/2 {
		return *again.PromptTokens
	}
	return 0
}
