package report

import (
	"math"
	"slices"
)

// Cache compares what the server took from its prefix cache with what a perfect cache could have served.
// It covers the measured ok turns that follow another in their session and have reusable tokens.
type Cache struct {
	Hits
	ByIdle []IdleGap `json:"by_idle"` // from short to long, without the empty ones
}

// IdleGap holds the turns whose session had been idle for FromS seconds or more, but less than ToS.
type IdleGap struct {
	FromS float64  `json:"from_s"`
	ToS   *float64 `json:"to_s"` // nil for no end
	Hits
}

// Hits describes the cache hits of some turns.
type Hits struct {
	Count          int      `json:"count"`
	ReusableTokens float64  `json:"reusable_tokens"` // the mean
	HitShare       *float64 `json:"hit_share"`       // cached over reusable tokens, from 0 to 1; nil if the server does not say
	TTFTP50        *float64 `json:"ttft_p50_ms"`
}

// idleEdges are where the IdleGaps start, in seconds.
var idleEdges = []float64{0, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60, 120, 300, 600, 1800, 3600}

// reuses reports whether a cache had something to keep for this turn since the one before.
func (r *row) reuses() bool {
	return r.ok && r.idle >= 0 && r.reusable > 0 && r.prompt > 0 && !r.has(truncatedPrompt)
}

func (r *row) idleFor(seconds float64) bool { return r.idle >= float32(seconds) }

// hit is NaN if unknown. A chat template's tokens may be cached beyond the reusable ones.
func (r *row) hit() float64 { return min(r.cached.float(), r.reusable.float()) }

// fillUnreportedMisses corrects the rows of a server that reports hits but never a 0, as SGLang does.
// A missing count is then a miss, and to leave those turns out would show a cache that always hits.
func fillUnreportedMisses(rows []row) {
	reportsHit, reportsZero := map[uint16]bool{}, map[uint16]bool{}
	for r := range okRows(rows) {
		reportsHit[r.url] = reportsHit[r.url] || r.cached > 0
		reportsZero[r.url] = reportsZero[r.url] || r.cached == 0
	}
	for r := range okRows(rows) {
		if r.cached < 0 && r.has(countedByServer) && reportsHit[r.url] && !reportsZero[r.url] {
			r.cached = 0
		}
	}
}

// cache returns nil if no turn could reuse anything.
func (ws workspace) cache(rows []row) *Cache {
	cache := &Cache{Hits: ws.hits(rows, 0, math.Inf(1))}
	if cache.Count == 0 {
		return nil
	}
	for i, from := range idleEdges {
		gap := IdleGap{FromS: from}
		if i+1 < len(idleEdges) {
			gap.ToS = new(idleEdges[i+1])
		}
		if gap.Hits = ws.hits(rows, from, valueOr(gap.ToS, math.Inf(1))); gap.Count > 0 {
			cache.ByIdle = append(cache.ByIdle, gap)
		}
	}
	return cache
}

func (ws workspace) hits(rows []row, fromS, toS float64) (h Hits) {
	var reusable, hit mean
	ttfts := ws[:0]
	for r := range okRows(rows) {
		if !r.reuses() || !r.idleFor(fromS) || r.idleFor(toS) {
			continue
		}
		h.Count++
		reusable.add(r.reusable.float(), 1)
		hit.add(r.hit(), r.reusable.float())
		if !math.IsNaN(r.ttft) {
			ttfts = append(ttfts, r.ttft)
		}
	}
	h.ReusableTokens, h.HitShare = valueOr(reusable.value(), 0), hit.value()
	if len(ttfts) > 0 {
		slices.Sort(ttfts)
		h.TTFTP50 = new(percentile(ttfts, 50))
	}
	return h
}
