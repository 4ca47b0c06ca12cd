package fit

import (
	"cmp"
	"sort"

	"example.com/parley/internal/engine"
	"example.com/parley/internal/kvcache"
)

// These limit the requests that size the cache, for each series and in all.
const mostForCache, mostForCacheInAll = 50_000, 200_000

// sizeCache finds the smallest LRU cache that gives as many later turns their history as the server did.
// Without such turns, the cache is taken to be the KV memory, as it is in vLLM.
func sizeCache(p *engine.Profile, data []Series) {
	const unlimited = 1 << 32
	turns, measured, _ := historyHits(data, unlimited)
	switch {
	case turns < leastRequests:
		p.Params.CacheTokens, p.AtLeast.CacheTokens = cmp.Or(p.Params.KVTokens, p.Seen.PromptTokens), p.AtLeast.KVTokens
		p.Notes = append(p.Notes, "The data does not show the size of the prefix cache, so it is taken to be the KV memory, as in vLLM.")
		return
	case measured == 0:
		p.Notes = append(p.Notes, "No later turn found its history cached, so the server is taken to have no prefix cache.")
		return
	}
	const unit = 256
	p.Params.CacheTokens = unit * sort.Search(unlimited/unit, func(units int) bool {
		_, _, predicted := historyHits(data, units*unit)
		return predicted >= measured
	})
	// A few misses may have other causes, such as an edited history.
	if p.AtLeast.CacheTokens = measured*20 >= turns*19; p.AtLeast.CacheTokens && !p.AtLeast.KVTokens {
		p.Params.CacheTokens = max(p.Params.CacheTokens, p.Params.KVTokens)
	}
}

// historyHits counts the turns that extend an earlier prompt, and those of them that found
// most of it cached: on the server, and in an LRU cache of the given size.
func historyHits(data []Series, capacity int) (turns, measured, predicted int) {
	left := mostForCacheInAll
	for _, s := range data {
		s = s[:min(len(s), mostForCache, left)]
		left -= len(s)
		var cache kvcache.Cache
		leases, last := make([]kvcache.Lease, len(s)), map[int]int{}
		byEnd := make([]int, len(s))
		for i := range byEnd {
			byEnd[i] = i
		}
		sort.SliceStable(byEnd, func(a, b int) bool { return s[byEnd[a]].end() < s[byEnd[b]].end() })
		for i := range s {
			o := &s[i]
			for ; len(byEnd) > 0 && byEnd[0] < i && s[byEnd[0]].end() <= o.Sent; byEnd = byEnd[1:] {
				cache.Release(&leases[byEnd[0]])
			}
			key := uint64(o.session)
			if o.session == 0 {
				key = uint64(-i - 1)
			}
			prompt := []kvcache.Segment{{Tokens: o.shared}, {Key: key, Tokens: o.Prompt + o.Output - o.shared}}
			cache.Trim(capacity)
			if before := last[o.session]; o.session > 0 && o.cacheCounted && before > o.shared+64 && o.Prompt > before {
				turns++
				half := (o.shared + before) / 2
				if o.Cached > half {
					measured++
				}
				if cached, _ := cache.Match(prompt); cached > half {
					predicted++
				}
			}
			cache.Hold(&leases[i], prompt, o.Prompt+o.Output)
			last[o.session] = o.Prompt
		}
	}
	return turns, measured, predicted
}
