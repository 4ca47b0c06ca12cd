package capacity

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// The verdicts of a Step.
const (
	holds      = "holds"
	misses     = "misses"
	unfinished = "unfinished" // cut short, and so no evidence either way
	unmeasured = "unmeasured" // it would hold if the turns in which a limit could not be checked were good
)

// Step is one run at a fixed number of sessions.
type Step struct {
	Sessions   int              `json:"sessions"`
	Verdict    string           `json:"verdict"`
	Attainment *float64         `json:"attainment"` // Good over Turns; nil if none could be judged
	Turns      int              `json:"turns"`      // those measured
	Good       int              `json:"good"`
	Failed     int              `json:"failed"`
	Empty      int              `json:"empty"`
	Unmeasured int              `json:"unmeasured"`
	Limits     []Limit          `json:"limits"`
	TurnsPerS  *float64         `json:"turns_per_second"`
	Findings   []report.Finding `json:"findings"`
	Dir        string           `json:"dir"`

	sent     report.Counts // with the warm-up
	lasted   time.Duration
	measured time.Duration // the part of that under the whole load
}

// Limit is how a Step did against one limit.
type Limit struct {
	report.Misses
	Tail *float64 `json:"tail"` // p95 of the ok turns, or p5 for a lower bound; nil if unknown
}

func newStep(dir string, s *report.Summary, attainment float64) (*Step, error) {
	g := s.Goodput
	step := &Step{
		Sessions: s.Run.Load.Concurrency, Dir: dir, Findings: s.Findings,
		Attainment: g.Attainment, Turns: max(g.Judged, g.Unmeasured), Good: g.Good, Failed: g.Failed, Empty: g.Empty, Unmeasured: g.Unmeasured,
		sent: s.Counts, lasted: time.Duration(s.DurationS * float64(time.Second)),
	}
	w, err := measuredWindow(s)
	if err == nil {
		step.measured = w.length()
		step.TurnsPerS, err = w.turnsPerSecond(s)
	}
	for _, m := range g.Limits {
		step.Limits = append(step.Limits, Limit{m, tail(s, m.Limit)})
	}
	switch {
	case s.Stopped != "" || !s.Complete || step.Turns == 0:
		step.Verdict = unfinished
	case float64(step.Good)/float64(step.Turns) >= attainment:
		step.Verdict = holds
	case float64(step.Good+step.Unmeasured)/float64(step.Turns) >= attainment:
		step.Verdict = unmeasured
	default:
		step.Verdict = misses
	}
	return step, err
}

func tail(s *report.Summary, l report.Limit) *float64 {
	key := l.Metric
	if key == report.TimeToFirstToken {
		key = report.UserWait // on which that limit is judged
	}
	switch d := s.Metrics[key].Distribution; {
	case d == nil:
		return nil
	case l.Lower():
		return &d.P5
	default:
		return &d.P95
	}
}

// decides reports whether the step is evidence for or against its number of sessions.
func (s *Step) decides() bool { return s.Verdict == holds || s.Verdict == misses }

func (s *Step) whyUndecided() error {
	if s.Verdict == unfinished {
		return fmt.Errorf("the step with %s was %s, so the search cannot go on", display.Count(s.Sessions, "session"), s.progress())
	}
	return errors.New("--goodput limits the time between tokens, which too many turns could not measure, as when a proxy buffers " +
		"replies or the server does not stream; mend that, or limit request_latency instead")
}

func (s *Step) share() string {
	if s.Attainment == nil {
		return display.Unknown
	}
	return display.Attainment(s.Good, s.Turns, 1)
}

// progress is the step's result in a few words.
func (s *Step) progress() string {
	switch s.Verdict {
	case unfinished:
		return "cut short after " + display.Count(s.Turns, "measured turn")
	case unmeasured:
		return fmt.Sprintf("a limit could not be checked in %s of %s", whole(s.Unmeasured), display.Count(s.Turns, "turn"))
	}
	return fmt.Sprintf("%s of %s were good, so it %s. It took %s", s.share(), display.Count(s.Turns, "turn"), s.Verdict, display.Span(s.lasted))
}

// cause is one way for turns to miss.
type cause struct {
	name  string // a limit's metric, "failures" or "empty_replies"
	what  string // the turns did
	turns int
}

// causes returns what made turns miss, the commonest first.
func (s *Step) causes() []cause {
	all := []cause{{"failures", "failed or timed out", s.Failed}, {"empty_replies", "had an empty reply", s.Empty}}
	for _, l := range s.Limits {
		all = append(all, cause{l.Metric, "missed " + limitText(l.Limit), l.Missed})
	}
	slices.SortStableFunc(all, func(a, b cause) int { return b.turns - a.turns })
	return slices.DeleteFunc(all, func(c cause) bool { return c.turns == 0 })
}

func limitText(l report.Limit) string {
	m := report.Definition(l.Metric)
	return display.Limit(m.Label, l.Lower(), l.Value, m.Unit)
}
