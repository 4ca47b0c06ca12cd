package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/report"
	"example.com/parley/session"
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
	duration time.Duration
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
		sent: s.Counts, duration: time.Duration(s.DurationS * float64(time.Second)),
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
	case study.CutShort(s) || step.Turns == 0:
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
		key = report.UserWait // That limit is judged on this metric.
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

// conclusive reports whether the step is evidence for or against its number of sessions.
func (s *Step) conclusive() bool { return s.Verdict == holds || s.Verdict == misses }

func (s *Step) inconclusiveError() error {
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
		return fmt.Sprintf("a limit could not be checked in %s of %s", formatInt(s.Unmeasured), display.Count(s.Turns, "turn"))
	}
	return fmt.Sprintf("%s of %s were good, so it %s. It took %s", s.share(), display.Count(s.Turns, "turn"), s.Verdict, display.Span(s.duration))
}

// cause is one way for turns to miss.
type cause struct {
	name  string // a limit's metric, "failures" or "empty_replies"
	what  string // what happened to those turns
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

// window is the part of a step under its whole load: from the first measured send to the last.
// The replies that are awaited after it come under a falling load.
type window struct{ from, to time.Time }

func (w window) length() time.Duration { return w.to.Sub(w.from) }

func measuredWindow(s *report.Summary) (w window, err error) {
	err = s.EachRecord(func(r *session.Record) {
		if r.Sent.IsZero() || r.Warmup {
			return
		}
		if w.from.IsZero() || r.Sent.Before(w.from) {
			w.from = r.Sent
		}
		if r.Sent.After(w.to) {
			w.to = r.Sent
		}
	})
	return w, err
}

// turnsPerSecond counts each ok turn by the share of it that lies in w. That includes warm-up turns, since a
// session's first is one whenever it is sent, and is load all the same. It is nil if w has no length.
func (w window) turnsPerSecond(s *report.Summary) (*float64, error) {
	if w.length() <= 0 {
		return nil, nil
	}
	var turns float64
	err := s.EachRecord(func(r *session.Record) {
		if r.Status == session.OK {
			took := max(millis.Duration(*cmp.Or(r.EndMS, r.LatencyMS, new(0.0))), 1)
			inside := min(took, w.to.Sub(r.Sent)) - max(0, w.from.Sub(r.Sent))
			turns += float64(max(inside, 0)) / float64(took)
		}
	})
	return new(turns / w.length().Seconds()), err
}
