package report

import (
	"cmp"
	"math"
	"slices"
)

// Turn holds the figures of the n-th turns of all roots or of all sub-agents, or of a range of turns pooled.
type Turn struct {
	Turn     int `json:"turn"`
	LastTurn int `json:"last_turn,omitempty"` // set only for a range
	Count    int `json:"count"`               // of ok turns
	Failed   int `json:"failed"`

	// These are nil if unknown.
	InFlight      *float64 `json:"in_flight"`      // mean requests in flight during such a turn, itself included
	PromptTokens  *float64 `json:"prompt_tokens"`  // the mean
	CachedShare   *float64 `json:"cached_share"`   // of prompt tokens, from 0 to 1
	ReusableShare *float64 `json:"reusable_share"` // of prompt tokens, from 0 to 1

	Metrics Metrics  `json:"metrics"`
	Goodput *Goodput `json:"goodput,omitempty"`
}

// maxSingleTurns is the deepest that sessions may be for each turn to keep a row of its own.
const maxSingleTurns = 12

// Each turn's figures take 4 kB of JSON, so beyond maxListedTurns only those up to lastUnpooledTurn are listed alone.
const (
	maxListedTurns   = 1000
	lastUnpooledTurn = 100
)

func endOfDeepRange(turn int) int {
	if turn <= lastUnpooledTurn {
		return turn
	}
	return endOfRange(turn)
}

// endOfRange returns the last turn of the range that holds turn: 1 to 5 alone, then 6-10, 11-20, 21-50, 51-100 and so on.
func endOfRange(turn int) int {
	if turn <= 5 {
		return turn
	}
	for scale := 10; ; scale *= 10 {
		for _, step := range []int{1, 2, 5} {
			if turn <= step*scale {
				return step * scale
			}
		}
	}
}

// turnsByRole is turns for the roots, and then for the sub-agents, whose figures are nil if there are none.
func (ws workspace) turnsByRole(rows []row, limits []Limit) (each, ranges, subAgentEach, subAgentRanges []Turn) {
	roots, children := partition(rows, func(r *row) bool { return r.role != subAgentTurn })
	each, ranges = ws.turns(roots, limits)
	if len(children) > 0 {
		subAgentEach, subAgentRanges = ws.turns(children, limits)
	}
	return each, ranges, subAgentEach, subAgentRanges
}

// partition reorders rows in place, and returns those that pass the test and the rest.
func partition(rows []row, test func(*row) bool) (passed, rest []row) {
	n := 0
	for i := range rows {
		if test(&rows[i]) {
			rows[n], rows[i] = rows[i], rows[n]
			n++
		}
	}
	return rows[:n], rows[n:]
}

// turns reorders rows, and returns the figures of each turn, and of ranges if sessions are deep.
func (ws workspace) turns(rows []row, limits []Limit) (each, ranges []Turn) {
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.sent, b.sent), cmp.Compare(a.ended, b.ended))
	})
	distinct, endOfGroup := 0, func(turn int) int { return turn }
	for i := range rows {
		if i == 0 || rows[i].turn != rows[i-1].turn {
			distinct++
		}
	}
	if distinct > maxListedTurns {
		endOfGroup = endOfDeepRange
	}
	each = ws.groupTurns(rows, endOfGroup, limits)
	if distinct > maxSingleTurns {
		ranges = ws.groupTurns(rows, endOfRange, limits)
	}
	return each, ranges
}

func (ws workspace) groupTurns(sorted []row, endOfGroup func(turn int) int, limits []Limit) []Turn {
	turns := []Turn{}
	for len(sorted) > 0 {
		last, n := endOfGroup(int(sorted[0].turn)), 1
		for n < len(sorted) && int(sorted[n].turn) <= last {
			n++
		}
		turns = append(turns, ws.turn(sorted[:n], limits))
		sorted = sorted[n:]
	}
	return turns
}

func cachedShare(rows []row) *float64 {
	var cached mean
	for r := range okRows(rows) {
		cached.add(min(r.cached.float(), r.prompt.float()), r.prompt.float())
	}
	return cached.value()
}

func (ws workspace) turn(sorted []row, limits []Limit) Turn {
	var inFlight, prompt, reusable mean
	for i := range sorted {
		inFlight.add(float64(sorted[i].inFlight), 1)
	}
	for r := range okRows(sorted) {
		prompt.add(r.prompt.float(), 1)
		// Reusable tokens are worked out from the turn before, and may overshoot this prompt by a few.
		reusable.add(min(r.reusable.float(), r.prompt.float()), r.prompt.float())
	}
	counts := countRows(sorted)
	t := Turn{
		Turn: int(sorted[0].turn), Count: counts.OK, Failed: counts.Failed,
		InFlight: inFlight.value(), PromptTokens: prompt.value(),
		CachedShare: cachedShare(sorted), ReusableShare: reusable.value(),
		Metrics: ws.metrics(sorted, work{}), Goodput: goodput(limits, sorted),
	}
	if t.InFlight != nil {
		*t.InFlight = math.Round(*t.InFlight*1000) / 1000 // A row holds it as a float32.
	}
	if last := int(sorted[len(sorted)-1].turn); last != t.Turn {
		t.LastTurn = last
	}
	return t
}
