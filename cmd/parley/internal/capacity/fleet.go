package capacity

import (
	"fmt"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

const (
	maxReplicas = 1024
	// maxGrowth is the most by which the search for headroom multiplies the load.
	maxGrowth = 16
)

// FleetAnswer is the part of a Result that only a search over replicas has.
type FleetAnswer struct {
	MinReplicas *int      `json:"min_replicas"` // nil if no fleet held
	Target      Point     `json:"target"`
	Headroom    *Headroom `json:"headroom"` // nil unless the fewest replicas were found
	OneLost     *Step     `json:"one_lost"` // the step with a replica fewer; nil if there is none
}

// Headroom is how much more load than the target the fewest replicas hold.
type Headroom struct {
	Share   float64 `json:"share"`    // 0.2 is a fifth more
	Holds   Point   `json:"holds"`    // the highest load that held
	AtLeast bool    `json:"at_least"` // no higher load missed
	Steps   []Step  `json:"steps"`
}

// replicasDoNotHelp reports whether a fleet that is mostly idle misses about as often as the smaller one before it.
// If the router keeps sessions with their caches, more replicas may still help by holding what is evicted.
func (f *finder) replicasDoNotHelp(steps []Step) bool {
	if len(steps) < 2 {
		return false
	}
	before, last := &steps[len(steps)-2], &steps[len(steps)-1]
	evicts := slices.ContainsFunc(last.Findings, func(f report.Finding) bool { return f.Code == "cache_evicted" })
	return last.inFlight < float64(last.Replicas)/2 && 1-*last.Attainment > 0.8*(1-*before.Attainment) && !(evicts && f.KeepsCaches)
}

// findHeadroom raises the load on the fewest replicas that held.
func (f *finder) findHeadroom(r *Result) error {
	f.Start, f.reply = r.held.Point, r.held.reply
	q, n := f.Start.load(), f.Start.Replicas
	level := f.Start.level(q)
	// One replica fewer missed, so this fleet is likely to miss with the same load on each.
	likelyMiss := level + max(level/max(n-1, 1), 1)
	steps, err := f.explore(q, search{low: level, start: likelyMiss, top: maxGrowth * level})
	if len(steps) == 0 {
		return err
	}
	h := &Headroom{Holds: f.Start, AtLeast: true, Steps: steps}
	for _, s := range steps {
		if s.Verdict == holds {
			h.Holds = s.Point
		}
		h.AtLeast = h.AtLeast && s.Verdict != misses
	}
	h.Share = threeDigits(h.Holds.value(q)/f.Start.value(q) - 1)
	r.Headroom = h
	r.Answer = r.answer()
	return err
}

func (r *Result) headroomSteps() []Step {
	if r.FleetAnswer == nil || r.Headroom == nil {
		return nil
	}
	return r.Headroom.Steps
}

func (r *Result) headroomTitle() string { return "More load on " + r.held.name() }

// fleetSentences is the answer of a search over replicas.
func (r *Result) fleetSentences() (all []string) {
	target := r.Target.name(r.Target.load())
	switch {
	case r.Outcome == noneHolds:
		_, why := r.missed.whyMissed()
		cure := "Loosen the limits, or try another --routing or more --kv-tokens."
		if r.missed.atTop {
			return []string{fmt.Sprintf("No fleet of up to %s meets these limits for %s: with that many, %s.", r.missed.name(), target, why), cure}
		}
		return []string{fmt.Sprintf("No number of replicas meets these limits for %s. With %s, most are idle, and still %s.", target, r.missed.name(), why), cure}
	case r.held == nil:
		return []string{"The search stopped early: no step has held so far, so the number of replicas is unknown."}
	case r.Outcome == stopped:
		return []string{fmt.Sprintf("The search stopped early: it takes at most %s to serve %s.", r.held.name(), target), r.heldSentence()}
	}
	all = []string{fmt.Sprintf("It takes %s to serve %s.", r.held.name(), target), r.heldSentence()}
	if h := r.Headroom; h != nil {
		all = append(all, h.sentence())
	}
	spare := fmt.Sprintf("To survive that, run %s.", display.Integer(r.held.Replicas+1))
	if r.OneLost == nil {
		return append(all, "With it lost, nothing is served.", spare)
	}
	_, why := r.OneLost.whyMissed()
	return append(all, fmt.Sprintf("With one lost, %s of turns are good: %s.", r.OneLost.share(), why), spare)
}

func (h *Headroom) sentence() string {
	q := h.Holds.load()
	switch {
	case h.AtLeast && h.Share == 0:
		return "The headroom is unknown."
	case h.AtLeast:
		return fmt.Sprintf("The headroom is at least %.0f%%: the fleet also holds %s.", 100*h.Share, h.Holds.name(q))
	case h.Share == 0:
		return fmt.Sprintf("There is no headroom: the fleet misses with %s.", sorted(h.Steps)[0].name())
	}
	return fmt.Sprintf("The headroom is %.0f%%: the fleet holds up to %s.", 100*h.Share, h.Holds.name(q))
}
