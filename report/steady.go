package report

import (
	"math"
	"slices"
)

// Steady holds the figures of the turns sent under the full load:
// from the end of ramp and warm-up to the last task's start.
type Steady struct {
	StartS    float64  `json:"start_s"` // after the run's first send
	DurationS float64  `json:"duration_s"`
	Counts    Counts   `json:"counts"`
	Metrics   Metrics  `json:"metrics"`
	Goodput   *Goodput `json:"goodput,omitempty"`
	Turns     []Turn   `json:"turns"`
	Ranges    []Turn   `json:"turn_ranges,omitempty"` // as in Summary

	SubAgentTurns  []Turn `json:"sub_agent_turns,omitempty"`
	SubAgentRanges []Turn `json:"sub_agent_turn_ranges,omitempty"`

	CachedShare *float64 `json:"cached_share"` // as in Summary
}

// minSteadyTurns is how many ok turns must lie wholly in the steady window.
const minSteadyTurns = 20

// steadyWindow needs the warm-up rows too. It opens once the last of them has ended,
// so that all the work done in it is measured work.
func steadyWindow(run Run, rows []row) window {
	w := window{extent(rows).from, math.MinInt64}
	if run.Load.RampUpMS > 0 || run.StartAt != nil { // a wait for StartAt follows the warm-up
		w.from = max(w.from, run.StartedAt.UnixMicro()+micros(run.Load.RampUpMS))
	}
	for i := range rows {
		r := &rows[i]
		if r.warmup {
			w.from = max(w.from, r.ended)
		}
		if r.role == firstTurn {
			w.to = max(w.to, r.sent)
		}
	}
	return w
}

// tooFewTurns reports whether w holds few turns, or is so short that most turns sent in it outlast it.
func tooFewTurns(w window, rows []row) bool {
	sent, whole := 0, 0
	for r := range okRows(rows) {
		if w.holds(r.sent) {
			sent++
			if w.holds(r.ended) {
				whole++
			}
		}
	}
	return whole < minSteadyTurns || 2*whole < sent
}

// beforeCancelled ends w at the first send of a cancelled turn, whose work is unknown
// and would be missing from a throughput. It keeps w if too little would be left.
func beforeCancelled(w window, rows []row) window {
	cut := w
	for i := range rows {
		if r := &rows[i]; !r.ok && !r.failed {
			cut.to = min(cut.to, r.sent)
		}
	}
	if tooFewTurns(cut, rows) {
		return w
	}
	return cut
}

// steady returns nil if w holds too few turns. It overwrites rows.
func (ws workspace) steady(rows []row, w window, firstSend int64, limits []Limit) *Steady {
	if tooFewTurns(w, rows) {
		return nil
	}
	done := beforeCancelled(w, rows).work(rows)
	rows = slices.DeleteFunc(rows, func(r row) bool { return !w.holds(r.sent) })
	s := &Steady{
		StartS: seconds(w.from - firstSend), DurationS: w.seconds(),
		Counts: countRows(rows), Metrics: ws.metrics(rows, done), Goodput: goodput(limits, rows),
	}
	s.CachedShare = cachedShare(rows)
	s.Turns, s.Ranges, s.SubAgentTurns, s.SubAgentRanges = ws.turnsByRole(rows, limits)
	return s
}
