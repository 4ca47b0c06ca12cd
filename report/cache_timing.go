package report

import (
	"cmp"
	"math"
	"slices"
)

// setUnqueued marks the rows that were sent while no other request waited for a first token. It reorders rows.
func setUnqueued(rows []row) {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.sent, b.sent), cmp.Compare(a.ended, b.ended)) })
	busyUntil := map[uint16]int64{}
	for i := range rows {
		r := &rows[i]
		r.unqueued = r.sent >= busyUntil[r.url]
		busyUntil[r.url] = max(busyUntil[r.url], r.firstToken())
	}
}

// historyCost is what TTFT tells of a cache. If neither paid nor cheap is set, it cannot tell.
type historyCost struct {
	perToken    float64 // milliseconds for each reusable token
	paid, cheap bool
	flat        bool // no growth with history stands out from the noise
}

const (
	leastFitTurns = 12
	fitPasses     = 4    // each leaves out the stalls that the last one shows
	paidShare     = 0.6  // of a new token's cost, from which a reusable one is paid for
	cheapShare    = 0.4  // and up to which it is cheap
	paidOfCeiling = 0.3  // paidShare, where only a ceiling on that cost is known
	attentionSpan = 8000 // tokens of context at which attention may double a token's cost
	slightShare   = 0.2  // of TTFT, under which history is no burden
	slightMS      = 5
)

// fitHistoryCost fits TTFT = base + a × new tokens + b × reusable tokens to the rows that keep chooses.
func fitHistoryCost(rows []row, keep func(*row) bool) historyCost {
	var fit plane
	var history, ttft mean // of the long turns
	for range fitPasses {
		last := fit.solve()
		fit, history, ttft = plane{}, mean{}, mean{}
		for r := range okRows(rows) {
			if r.truncated || r.reusable < 0 || r.prompt <= 0 || math.IsNaN(r.ttft) || !keep(r) {
				continue
			}
			p := point{max(r.prompt-r.reusable, 0).float(), r.reusable.float(), r.ttft}
			if last.farBelow(p) { // a stall only ever adds time
				continue
			}
			fit.add(p)
			if r.long() {
				history.add(r.reusable.float(), 1)
				ttft.add(r.ttft, 1)
			}
		}
		if fit.n < leastFitTurns || history.wholes < leastSideTurns {
			return historyCost{}
		}
	}
	solved := fit.solve()
	fresh, reused := solved.ofX, solved.ofY
	slight := max(slightShare**ttft.value(), slightMS) / *history.value()
	// With no base at all, a new token would cost this much. Even a cached history makes new tokens dearer, by attention.
	ceiling := (fit.mean[z] - reused.low()*fit.mean[y]) / fit.mean[x]
	nearCeiling := reused.low() >= (paidOfCeiling+fit.mean[x]/attentionSpan)*ceiling
	nearFresh := fresh.low() > 0 && reused.low() >= paidShare*fresh.value
	cheap := reused.high() < slight || reused.high() < cheapShare*fresh.low()
	return historyCost{
		perToken: reused.value, cheap: cheap, flat: reused.low() <= 0,
		paid: reused.low() > slight && (nearFresh || nearCeiling) && !cheap,
	}
}
