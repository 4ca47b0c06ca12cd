package capacity

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/parley/cmd/parley/internal/study"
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

// Step is one run at a fixed Point.
type Step struct {
	Point
	Verdict    string           `json:"verdict"`
	Attainment *float64         `json:"attainment"` // Good over Turns; nil if none could be judged
	Turns      int              `json:"turns"`      // those measured
	Good       int              `json:"good"`
	Failed     int              `json:"failed"`
	Empty      int              `json:"empty"`
	Unmeasured int              `json:"unmeasured"`
	Limits     []Limit          `json:"limits"`
	TurnsPerS  *float64         `json:"turns_per_second"`
	QueueGrew  bool             `json:"queue_grew,omitempty"` // it misses for that alone
	Findings   []report.Finding `json:"findings"`
	Dir        string           `json:"dir"`

	uncertain bool // a prediction that is extrapolated or saturated
	varied    Quantity
	atTop     bool          // of its search
	sent      report.Counts // with the warm-up
	duration  time.Duration
	measured  time.Duration // the part of that under the whole load
	inFlight  float64       // requests, on average over that part
	growing   bool          // they were clearly more in its second half
	reply     time.Duration // the mean time of a request
}

// Limit is how a Step did against one limit.
type Limit struct {
	report.Misses
	Tail *float64 `json:"tail"` // p95 of the ok turns, or p5 for a lower bound; nil if unknown
}

func newStep(dir string, s *report.Summary, attainment float64) (*Step, error) {
	g := s.Goodput
	step := &Step{
		Dir: dir, Findings: s.Findings,
		Attainment: g.Attainment, Turns: max(g.Judged, g.Unmeasured), Good: g.Good, Failed: g.Failed, Empty: g.Empty, Unmeasured: g.Unmeasured,
		uncertain: s.Run.Predicted.Uncertain(), sent: s.Counts, duration: time.Duration(s.DurationS * float64(time.Second)),
	}
	w, err := measuredWindow(s)
	if step.measured = w.length(); err == nil && step.measured > 0 {
		step.TurnsPerS, step.inFlight, step.growing, step.reply = new(w.turnsPerSecond()), w.inFlight(), w.growing(), w.meanReply()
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

// name says what sets the step apart from the others of its search.
func (s *Step) name() string { return s.Point.name(s.varied) }

// conclusive reports whether the step is evidence for or against its Point.
func (s *Step) conclusive() bool { return s.Verdict == holds || s.Verdict == misses }

func (s *Step) inconclusiveError() error {
	if s.Verdict == unfinished {
		return fmt.Errorf("the step with %s was %s, so the search cannot go on", s.name(), s.progress())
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
	text := fmt.Sprintf("%s of %s were good, ", s.share(), display.Count(s.Turns, "turn"))
	if s.QueueGrew {
		text += "but the queue kept growing, "
	}
	if text += "so it " + s.Verdict; s.Replicas == 0 { // A prediction takes no such time.
		text += ". It took " + display.Span(s.duration)
	}
	return text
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

// whyMissed returns the name of the main cause of a miss, and all of its causes in words.
func (s *Step) whyMissed() (name, text string) {
	if s.QueueGrew {
		return "queue_growth", "the requests in flight kept growing, so the limits would not hold for long"
	}
	causes := s.causes()
	text = fmt.Sprintf("%s of %s %s", formatInt(causes[0].turns), display.Count(s.Turns, "turn"), causes[0].what)
	for _, c := range causes[1:] {
		text += fmt.Sprintf("; %s %s", formatInt(c.turns), c.what)
	}
	return causes[0].name, text
}

// missesWhenIdle reports whether a step would miss even if every turn that overlapped another had been good.
// With n requests in flight on average, about 2n of them overlap another.
func (s *Step) missesWhenIdle(attainment float64) bool {
	return s.Verdict == misses && !s.QueueGrew && s.measured > 0 && *s.Attainment+2*s.inFlight/float64(max(s.Replicas, 1)) < attainment
}

func limitText(l report.Limit) string {
	m := report.Definition(l.Metric)
	return display.Limit(m.Label, l.Lower(), l.Value, m.Unit)
}
