package report

import (
	"cmp"
	"iter"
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

// A prefillTimer gives the milliseconds that a turn's prompt took, or NaN. before is the previous turn to get a first token from that server.
type prefillTimer func(r, before *row) float64

func wholeTTFT(r, _ *row) float64 { return r.ttft }

func unqueuedTTFT(r, _ *row) float64 {
	if !r.unqueued {
		return math.NaN()
	}
	return r.ttft
}

// sinceLastFirstToken leaves the queue out of TTFT, if the server takes prompts one after another.
func sinceLastFirstToken(r, before *row) float64 {
	if before == nil || before.firstToken() <= r.sent || math.IsNaN(r.ttft) {
		return math.NaN()
	}
	return 1000 * seconds(r.firstToken()-before.firstToken())
}

// sortByFirstToken puts rows in the order that prefillTimes needs.
func sortByFirstToken(rows []row) {
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.url, b.url), cmp.Compare(a.firstToken(), b.firstToken()), cmp.Compare(a.sent, b.sent))
	})
}

// prefillTimes yields the ok rows whose tokens and time are known.
func prefillTimes(rows []row, timer prefillTimer) iter.Seq2[*row, float64] {
	return func(yield func(*row, float64) bool) {
		var before *row
		for r := range okRows(rows) {
			if before != nil && before.url != r.url {
				before = nil
			}
			ms := timer(r, before)
			if !r.has(truncatedPrompt) && r.reusable >= 0 && r.prompt > 0 && !math.IsNaN(ms) && !yield(r, ms) {
				return
			}
			before = r
		}
	}
}

// costOfHistory judges from the turns that did not queue, and where those cannot tell, from the intervals between first tokens.
func costOfHistory(rows []row, keep func(*row) bool) historyCost {
	cost := fitHistoryCost(rows, unqueuedTTFT, keep)
	if cost.recomputed || cost.cheap {
		return cost
	}
	// Where prompts are processed in parallel, first tokens come at random and the fit is loose.
	if queued := fitHistoryCost(rows, sinceLastFirstToken, keep); queued.tight {
		return queued
	}
	return cost
}

// costWithParallelPrefill judges from the TTFT of all turns, for a server that processes prompts in parallel, and returns zero unless
// history is clearly recomputed. A queue could pass for that, so the load must be no higher for long histories, the later
// turns alone must show it too, and the turns that ran alone must not contradict it.
func costWithParallelPrefill(rows []row) historyCost {
	var short, long mean
	for r := range okRows(rows) {
		if r.long() {
			long.add(float64(r.inFlight), 1)
		} else {
			short.add(float64(r.inFlight), 1)
		}
	}
	if valueOr(long.value(), 0) > maxLoadGrowth*valueOr(short.value(), math.Inf(1)) {
		return historyCost{}
	}
	every := func(*row) bool { return true }
	all, later := fitHistoryCost(rows, wholeTTFT, every), fitHistoryCost(rows, wholeTTFT, (*row).reuses)
	if all.recomputed && all.tight && later.recomputed && !fitHistoryCost(rows, unqueuedTTFT, every).cheap {
		return all
	}
	return historyCost{}
}

// historyCost is what TTFT tells of a cache. If neither recomputed nor cheap is set, it cannot tell.
type historyCost struct {
	perToken          float64 // milliseconds for each reusable token
	recomputed, cheap bool
	costly            bool // recomputed, unless attention is to blame
	flat              bool // no growth with history stands out from the noise
	tight             bool // tokens explain nearly all of the time
}

const (
	minFitTurns         = 12
	fitPasses           = 4    // each leaves out the stalls that the last one shows
	recomputedShare     = 0.6  // of a new token's cost, from which a reusable one counts as recomputed
	cheapShare          = 0.4  // and up to which it is cheap
	recomputedOfCeiling = 0.3  // recomputedShare, where only a ceiling on that cost is known
	sureOfCeiling       = 0.52 // attention alone takes a tiny model with a working cache to 0.5
	attentionSpan       = 8000 // tokens of context at which attention may double a token's cost
	negligibleShare     = 0.2  // of TTFT, under which history is negligible
	negligibleMS        = 5
	tightShare          = 0.25 // of the mean time, under which noise makes a fit tight

	maxLoadGrowth = 1.25 // in requests in flight, from short histories to long ones
)

// fitHistoryCost fits time = base + a × new tokens + b × reusable tokens to the rows that keep chooses.
func fitHistoryCost(rows []row, timer prefillTimer, keep func(*row) bool) historyCost {
	var fit regression
	var history, ttft mean // of the long turns
	for range fitPasses {
		last := fit.solve()
		fit, history, ttft = regression{}, mean{}, mean{}
		for r, ms := range prefillTimes(rows, timer) {
			p := point{max(r.prompt-r.reusable, 0).float(), r.reusable.float(), ms}
			if !keep(r) || last.farBelow(p) { // a stall only ever adds time
				continue
			}
			fit.add(p)
			if r.long() {
				history.add(r.reusable.float(), 1)
				ttft.add(ms, 1)
			}
		}
		if fit.n < minFitTurns || history.wholes < minSideTurns {
			return historyCost{}
		}
	}
	solved := fit.solve()
	fresh, reused := solved.ofX, solved.ofY
	negligible := max(negligibleShare**ttft.value(), negligibleMS) / *history.value()
	// With no base at all, a new token would cost this much. Even a cached history makes new tokens cost more, by attention.
	ceiling := (fit.mean[z] - reused.low()*fit.mean[y]) / fit.mean[x]
	nearCeiling := reused.low() >= (recomputedOfCeiling+fit.mean[x]/attentionSpan)*ceiling
	nearFresh := fresh.low() > 0 && reused.low() >= recomputedShare*fresh.value
	cheap := reused.high() < negligible || reused.high() < cheapShare*fresh.low()
	costly := reused.low() > negligible && (nearFresh || nearCeiling) && !cheap
	return historyCost{
		perToken: reused.value, cheap: cheap, flat: reused.low() <= 0, tight: solved.noise < tightShare*fit.mean[z],
		costly: costly, recomputed: costly && (nearFresh || reused.low() >= sureOfCeiling*ceiling),
	}
}
