package capacity

import (
	"fmt"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// The outcomes of a search.
const (
	found     = "found"
	oneMisses = "one_session_misses"
	topHolds  = "top_holds"
	stopped   = "stopped" // by an interrupt, an error or the last step, with the answer still open
)

// Result is the answer of a search.
type Result struct {
	MaxSessions *int             `json:"max_sessions"` // the most that held; 0 if one misses, and nil if unknown
	MissedAt    *int             `json:"missed_at"`    // the fewest that missed
	BrokeFirst  *string          `json:"broke_first"`  // the main cause there
	Outcome     string           `json:"outcome"`
	Answer      string           `json:"answer"`
	Attainment  float64          `json:"attainment"` // that was asked for
	Limits      []report.Limit   `json:"limits"`
	Steps       []Step           `json:"steps"` // in the order run
	Findings    []report.Finding `json:"findings"`
	Dir         string           `json:"dir"`

	held, missed *Step // the two that decide; either may be nil
	inconclusive *Step // the one that stopped the search, or nil
}

func newResult(cfg Config, steps []Step, cutShort bool) *Result {
	r := &Result{Attainment: cfg.Attainment, Limits: cfg.Run.About.Goodput, Steps: steps, Findings: []report.Finding{}}
	for i := range steps { // each step lies between the last that held and the last that missed
		switch step := &steps[i]; step.Verdict {
		case holds:
			r.held, r.MaxSessions = step, &step.Sessions
		case misses:
			r.missed, r.MissedAt, r.BrokeFirst = step, &step.Sessions, new(step.causes()[0].name)
		default:
			r.inconclusive = step
		}
	}
	switch {
	case r.missed != nil && r.missed.Sessions == 1:
		r.Outcome, r.MaxSessions = oneMisses, new(0)
	case r.held != nil && r.held.Sessions == cfg.Top:
		r.Outcome = topHolds
	case cutShort || r.held == nil || r.missed == nil:
		r.Outcome = stopped
	default:
		r.Outcome = found
	}
	r.Answer = strings.Join(r.sentences(), " ")
	r.gatherFindings()
	if r.held != nil {
		r.warnOfUntestedLimits()
		r.warnOfWarmupFailures()
		r.warnOfCloseCall()
	}
	return r
}

func (r *Result) sentences() (all []string) {
	switch r.Outcome {
	case found:
		all = append(all, fmt.Sprintf("The server holds %s at once.", display.Count(r.held.Sessions, "session")))
	case oneMisses:
		all = append(all, "Even one session misses, so the server holds none within these limits.")
	case topHolds:
		all = append(all, fmt.Sprintf("The server holds at least %s at once: the top of the search never missed. Raise --max-concurrency to find its limit.",
			display.Count(r.held.Sessions, "session")))
	case stopped:
		known := "no step has held so far, so the capacity is unknown"
		if r.held != nil {
			known = fmt.Sprintf("the server holds at least %s at once", display.Count(r.held.Sessions, "session"))
		}
		all = append(all, "The search stopped early: "+known+".")
	}
	if s := r.inconclusive; s != nil && s.Verdict == unmeasured {
		all = append(all, fmt.Sprintf("With %s, %s.", display.Count(s.Sessions, "session"), s.progress()))
	}
	if s := r.held; s != nil {
		all = append(all, fmt.Sprintf("With %s, %s of %s met every limit, and %s must.",
			display.Count(s.Sessions, "session"), s.share(), display.Count(s.Turns, "turn"), percent(r.Attainment)))
	}
	if s := r.missed; s != nil {
		opening := "With"
		if r.Outcome == found {
			opening = "What gives way first: with"
		}
		causes := s.causes()
		text := fmt.Sprintf("%s %s, %s of %s %s", opening, display.Count(s.Sessions, "session"), formatInt(causes[0].turns), display.Count(s.Turns, "turn"), causes[0].what)
		for _, c := range causes[1:] {
			text += fmt.Sprintf("; %s %s", formatInt(c.turns), c.what)
		}
		all = append(all, text+".")
	}
	return all
}

func percent(share float64) string { return fmt.Sprintf("%.6g%%", 100*share) }
