package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The thresholds of the cache findings, as docs/reference/metrics.md gives them.
const (
	longHistory       = 1024 // reusable tokens; hosted APIs cache no less, and rounding to blocks matters little
	minLongTurns      = 30
	minSideTurns      = 8 // on each side of an idle gap
	lowHitShare       = 0.5
	minHitDrop        = 0.25
	minTokenDrop      = 512  // a turn; enough too, since a long shared prefix stays cached and keeps the share high
	negligibleHitDrop = 0.05 // never enough
	sigmas            = 3    // standard errors by which evidence must clear chance
)

const longHistoryText = "1,024 reusable tokens or more"

const evictionAdvice = "the server evicts sessions between turns. Give it more KV cache, or fewer users."

// cacheFindings holds the messages of the two findings, of which at most one is set.
type cacheFindings struct{ unused, evicted string }

func (r *row) long() bool { return r.reuses() && r.reusable >= longHistory }

// assessCache may reorder rows.
func assessCache(rows []row, streaming bool) cacheFindings {
	long, counted := 0, hitCountsByLength{}
	for r := range okRows(rows) {
		counted.add(r)
		if r.long() {
			long++
		}
	}
	switch {
	case long < minLongTurns:
		return cacheFindings{}
	case counted.long.turns >= minLongTurns && counted.long.tokens.parts > 0:
		return assessCounts(rows, counted)
	case !streaming:
		return assessZeroCounts(counted.long)
	}
	sortByFirstToken(rows)
	// Some servers report 0 although they cache, so that too is decided by timing.
	if message := evictionByTiming(rows); message != "" {
		return cacheFindings{evicted: message}
	}
	every := func(*row) bool { return true }
	cost := costOfHistory(rows, every)
	if !cost.recomputed {
		cost = cmp.Or(costWithParallelPrefill(rows), cost)
	}
	if cost.recomputed {
		hits := "no cache hits"
		if counted.all.tokens.parts > 0 {
			hits = "too few cache counts for long histories"
		}
		return cacheFindings{unused: fmt.Sprintf("The server reports %s, and TTFT grows by %.1f ms for each 1,000 tokens "+
			"of history, so later turns seem to pay for their whole history. %s", hits, 1000*cost.perToken, unusedAdvice)}
	}
	if whole := fitHistoryCost(rows, wholeTTFT, every); cost.cheap || whole.cheap || whole.flat {
		return cacheFindings{}
	}
	return assessZeroCounts(counted.long)
}

const unusedAdvice = "Turn on prefix caching. If it is on, give it more KV cache or fewer users, and keep each session on one replica."

// assessZeroCounts trusts a server that reports no hit at all.
func assessZeroCounts(counted hitCounts) cacheFindings {
	if counted.turns < minLongTurns {
		return cacheFindings{}
	}
	return cacheFindings{unused: fmt.Sprintf("The server reports 0 cached tokens in all %d turns with %s, so they pay for "+
		"their whole history, unless the server always says 0; timing could not tell. %s", counted.turns, longHistoryText, unusedAdvice)}
}

func assessCounts(rows []row, counted hitCountsByLength) cacheFindings {
	if message := evictionByCounts(rows); message != "" {
		return cacheFindings{evicted: message}
	}
	if counted.long.share() >= lowHitShare {
		return cacheFindings{}
	}
	failureGroup := "The cache is on, but loses sessions:"
	if missesOnlyReplies(rows, counted.long) {
		failureGroup = "That misses no more than one reply a turn, so the server may cache prompts but not replies, " +
			"as when a chat template drops reasoning. If not,"
	}
	hits := fmt.Sprintf("Only %.0f%% of reusable tokens were cached in %d later turns, so they", 100*counted.all.share(), counted.all.turns)
	if counted.differ() {
		hits = fmt.Sprintf("%.0f%% of reusable tokens were cached in all %d later turns, and %.0f%% in the %d with %s, so those",
			100*counted.all.share(), counted.all.turns, 100*counted.long.share(), counted.long.turns, longHistoryText)
	}
	return cacheFindings{unused: fmt.Sprintf("%s pay for most of their history. %s give it more KV cache or fewer users, "+
		"and keep each session on one replica.", hits, failureGroup)}
}

func missesOnlyReplies(rows []row, all hitCounts) bool {
	const rounding = 1.05 // hits come in whole blocks
	var reply mean
	for r := range okRows(rows) {
		reply.add(r.output.float(), 1)
	}
	return (all.tokens.wholes-all.tokens.parts)/float64(all.turns) <= rounding*valueOr(reply.value(), 0)
}

// hitCounts adds up the turns for which the server gave a count.
type hitCounts struct {
	turns  int
	tokens mean
	idleS  float64
}

func (t *hitCounts) add(r *row) {
	if r.cached >= 0 {
		t.turns++
		t.tokens.add(r.hit(), r.reusable.float())
		t.idleS += float64(r.idle)
	}
}

func (t *hitCounts) share() float64    { return ratio(t.tokens.parts, t.tokens.wholes) }
func (t *hitCounts) meanIdle() float64 { return ratio(t.idleS, float64(t.turns)) }

// hitCountsByLength holds the later turns, which the tables show, and the long ones among them, on which a finding rests.
type hitCountsByLength struct{ all, long hitCounts }

func (t *hitCountsByLength) add(r *row) {
	if r.reuses() {
		t.all.add(r)
	}
	if r.long() {
		t.long.add(r)
	}
}

// differ reports whether the two shares would be printed differently.
func (t *hitCountsByLength) differ() bool {
	return math.Round(100*t.all.share()) != math.Round(100*t.long.share())
}

// idleSplit divides turns at an idle gap.
type idleSplit struct{ soon, late hitCounts }

func (s *idleSplit) add(r *row, edge float64) {
	if r.idleFor(edge) {
		s.late.add(r)
	} else {
		s.soon.add(r)
	}
}

// evictionByCounts looks for the idle gap at which the fall in hits is most significant.
func evictionByCounts(rows []row) (message string) {
	bestZ := float64(sigmas)
	for _, edge := range idleEdges[1:] {
		var all, shown idleSplit // of long turns, and of all those in the table
		byDepth := make([]idleSplit, 2*maxDepth+1)
		for r := range okRows(rows) {
			if r.reuses() {
				shown.add(r, edge)
			}
			if r.long() {
				all.add(r, edge)
				byDepth[r.depthGroup()].add(r, edge)
			}
		}
		// One think time that straddles an edge is not two gaps.
		if min(all.soon.turns, all.late.turns) < minSideTurns || all.late.meanIdle() < 1.5*all.soon.meanIdle() {
			continue
		}
		drop, weight := dropAtEqualDepth(byDepth)
		// A share varies most if each turn is all hit or all miss.
		pooled := ratio(all.soon.tokens.parts+all.late.tokens.parts, all.soon.tokens.wholes+all.late.tokens.wholes)
		zScore := drop / math.Sqrt(pooled*(1-pooled)/weight)
		threshold := min(minHitDrop, max(negligibleHitDrop, minTokenDrop*float64(all.late.turns)/all.late.tokens.wholes))
		if min(drop, all.soon.share()-all.late.share()) >= threshold && zScore > bestZ {
			bestZ = zScore
			message = evictionMessage(edge, hitCountsByLength{shown.soon, all.soon}, hitCountsByLength{shown.late, all.late})
		}
	}
	return message
}

func evictionMessage(edge float64, soon, late hitCountsByLength) string {
	hits := fmt.Sprintf("After %g s of idle time or more, only %.0f%% of reusable tokens were cached, against %.0f%% sooner",
		edge, 100*late.all.share(), 100*soon.all.share())
	if soon.differ() || late.differ() {
		hits += fmt.Sprintf(", and in turns with %s, %.0f%% against %.0f%%", longHistoryText, 100*late.long.share(), 100*soon.long.share())
	}
	return hits + ": " + evictionAdvice
}

// maxDepth is the turn number from which all turns count as equally deep.
const maxDepth = 32

// depthGroup keeps the turns of sub-agents apart from the roots' turns of the same number.
func (r *row) depthGroup() int32 {
	if r.role == subAgentTurn {
		return maxDepth + min(r.turn, maxDepth)
	}
	return min(r.turn, maxDepth)
}

// dropAtEqualDepth compares only turns of one number, since deep turns may both pause longer and miss for other reasons.
// weight is the number of turns that the comparison is worth.
func dropAtEqualDepth(byDepth []idleSplit) (drop, weight float64) {
	var drops mean
	for _, s := range byDepth {
		w := ratio(float64(s.soon.turns*s.late.turns), float64(s.soon.turns+s.late.turns))
		drops.add(w*(s.soon.share()-s.late.share()), w)
	}
	return ratio(drops.parts, drops.wholes), drops.wholes
}

// evictionByTiming looks for an idle gap under which history is cheap, and over which it is costly.
// Attention costs the same on both sides, so it cannot be to blame.
func evictionByTiming(rows []row) string {
	for _, edge := range idleEdges[1:] {
		// First turns show the cost of no history, but a sub-agent may begin with its parent's.
		isLate := func(r *row) bool { return !r.reuses() && r.role != subAgentTurn || r.idleFor(edge) }
		isSoon := func(r *row) bool { return !r.idleFor(edge) }
		if !slices.ContainsFunc(rows, func(r row) bool { return r.long() && r.idleFor(edge) }) {
			break
		}
		late, soon := fitHistoryCost(rows, unqueuedTTFT, isLate), costOfHistory(rows, isSoon)
		if !late.costly && soon.cheap && fitHistoryCost(rows, sinceLastFirstToken, isSoon).tight {
			late = fitHistoryCost(rows, sinceLastFirstToken, isLate) // may be loose, since it mixes hits and misses
		}
		if late.costly && soon.cheap && soon.perToken < late.perToken/2 {
			return fmt.Sprintf("After %g s of idle time or more, each 1,000 tokens of history add %.1f ms to TTFT, against %.1f ms sooner, "+
				"so it seems that %s", edge, 1000*late.perToken, 1000*max(soon.perToken, 0), evictionAdvice)
		}
	}
	return ""
}
