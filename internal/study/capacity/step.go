package capacity

import (
	"example.com/parley/internal/render"
	"example.com/parley/report"
	"example.com/parley/session"
)

// The verdicts of a Step.
const (
	holds      = "holds"
	misses     = "misses"
	unfinished = "unfinished" // cut short, and so no evidence either way
)

// Step is one run at a fixed number of sessions.
type Step struct {
	Sessions   int              `json:"sessions"`
	Verdict    string           `json:"verdict"`
	Attainment *float64         `json:"attainment"` // Good over Turns; nil without turns
	Turns      int              `json:"turns"`      // those measured, and those of the warm-up that failed
	Good       int              `json:"good"`
	Failed     int              `json:"failed"`
	Empty      int              `json:"empty"`
	Limits     []Limit          `json:"limits"`
	TurnsPerS  *float64         `json:"turns_per_second"`
	Findings   []report.Finding `json:"findings"`
	Dir        string           `json:"dir"`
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
		Turns: g.Judged, Good: g.Good, Failed: g.Failed, Empty: g.Empty,
	}
	if throughput, known := s.Metrics[report.RequestThroughput]; known {
		step.TurnsPerS = &throughput.Avg
	}
	for _, m := range g.Limits {
		step.Limits = append(step.Limits, Limit{m, tail(s, m.Limit)})
	}
	// A warm-up turn may be slow, but not fail: its session, likely a long one, would give way to a fresh one unseen.
	err := s.EachRecord(func(r *session.Record) {
		if r.Warmup && r.Status == session.Failed {
			step.Turns, step.Failed = step.Turns+1, step.Failed+1
		}
	})
	if step.Turns > 0 {
		step.Attainment = new(float64(step.Good) / float64(step.Turns))
	}
	switch {
	case err != nil || s.Stopped != "" || !s.Complete || step.Turns == 0:
		step.Verdict = unfinished
	case *step.Attainment >= attainment:
		step.Verdict = holds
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

func (s *Step) share() string {
	return render.Attainment(&report.Goodput{Good: s.Good, Judged: s.Turns}, 1)
}

// cause is one way for turns to miss.
type cause struct {
	name  string // a limit's metric, "failures" or "empty_replies"
	what  string // the turns did
	turns int
}

// mainCause returns what made the most turns miss.
func (s *Step) mainCause() cause {
	most := cause{"failures", "failed or timed out", s.Failed}
	if s.Empty > most.turns {
		most = cause{"empty_replies", "had an empty reply", s.Empty}
	}
	for _, l := range s.Limits {
		if l.Missed > most.turns {
			most = cause{l.Metric, "missed " + render.LimitText(l.Limit), l.Missed}
		}
	}
	return most
}
