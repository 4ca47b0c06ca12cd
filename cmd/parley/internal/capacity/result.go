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
	noneHolds = "none_holds" // no rate, or no number of replicas
	topHolds  = "top_holds"
	stopped   = "stopped" // by an interrupt, an error or the last step, with the answer still open
)

// Result is the answer of a search. Of its first three fields, it has the one for the quantity that was searched.
type Result struct {
	*SessionsAnswer
	*RateAnswer
	*FleetAnswer
	BrokeFirst *string          `json:"broke_first"` // the main cause in the nearest step that missed
	Outcome    string           `json:"outcome"`
	Predicted  bool             `json:"predicted,omitempty"`
	Answer     string           `json:"answer"`
	Attainment float64          `json:"attainment"` // that was asked for
	Limits     []report.Limit   `json:"limits"`
	Steps      []Step           `json:"steps"` // in the order run
	Findings   []report.Finding `json:"findings"`
	Dir        string           `json:"dir"`

	find         Quantity
	held, missed *Step // the two that decide; either may be nil
	inconclusive *Step // the one that stopped the search, or nil
}

// SessionsAnswer is the part of a Result that only a search over concurrency has.
type SessionsAnswer struct {
	MaxSessions *int `json:"max_sessions"` // the most that held; 0 if one misses, and nil if unknown
	MissedAt    *int `json:"missed_at"`    // the fewest that missed
}

// RateAnswer is the part of a Result that only a search over rates has.
type RateAnswer struct {
	MaxRate      *float64 `json:"max_session_rate"` // the highest that held, or nil
	MissedAtRate *float64 `json:"missed_at_rate"`   // the lowest that missed
}

func newResult(cfg Config, steps []Step, cutShort bool) *Result {
	r := &Result{
		find: cfg.Find, Predicted: cfg.Predicted, Attainment: cfg.Attainment, Limits: cfg.Run.About.Goodput,
		Steps: steps, Findings: []report.Finding{},
	}
	for i := range steps { // each step lies between the last that held and the last that missed
		switch step := &steps[i]; step.Verdict {
		case holds:
			r.held = step
		case misses:
			cause, _ := step.whyMissed()
			r.missed, r.BrokeFirst = step, &cause
		default:
			r.inconclusive = step
		}
	}
	r.Outcome = r.outcome(cutShort)
	r.setFigures(cfg.Start)
	r.Answer = r.answer()
	r.gatherFindings()
	if r.held != nil {
		r.warnOfUntestedLimits()
		r.warnOfWarmupFailures()
		r.warnOfCloseCall()
	}
	return r
}

func (r *Result) outcome(cutShort bool) string {
	switch {
	case r.find == Concurrency && r.missed != nil && r.missed.Sessions == 1:
		return oneMisses
	case cutShort:
		return stopped
	case r.find != Concurrency && r.held == nil:
		return noneHolds
	case r.find == Replicas:
		return found
	case r.held != nil && r.held.atTop:
		return topHolds
	case r.held == nil || r.missed == nil:
		return stopped
	}
	return found
}

func (r *Result) setFigures(target Point) {
	var held, missed Point
	if r.held != nil {
		held = r.held.Point
	}
	if r.missed != nil {
		missed = r.missed.Point
	}
	switch r.find {
	case Rate:
		r.RateAnswer = &RateAnswer{nilIfZero(held.Rate), nilIfZero(missed.Rate)}
	case Replicas:
		target.Replicas = 0
		r.FleetAnswer = &FleetAnswer{MinReplicas: nilIfZero(held.Replicas), Target: target}
		if missed.Replicas == held.Replicas-1 {
			r.OneLost = r.missed
		}
	default:
		r.SessionsAnswer = &SessionsAnswer{nilIfZero(held.Sessions), nilIfZero(missed.Sessions)}
		if r.Outcome == oneMisses {
			r.MaxSessions = new(0)
		}
	}
}

func nilIfZero[T int | float64](v T) *T {
	if v == 0 {
		return nil
	}
	return &v
}

// best says which end of the steps that held is the answer.
func (r *Result) best() string {
	if r.find == Replicas {
		return "fewest"
	}
	return "most"
}

func (r *Result) answer() string {
	sentences := r.loadSentences
	if r.find == Replicas {
		sentences = r.fleetSentences
	}
	text := strings.Join(sentences(), " ")
	if r.Predicted {
		return "Prediction: " + text
	}
	return text
}

// loadSentences is the answer of a search over concurrency or rates.
func (r *Result) loadSentences() (all []string) {
	server, held := "server", ""
	if n := r.Steps[0].Replicas; n > 1 {
		server = "fleet of " + display.Count(n, "replica")
	}
	if r.held != nil {
		if held = r.held.name(); r.find == Concurrency {
			held += " at once"
		}
	}
	switch r.Outcome {
	case found:
		all = append(all, fmt.Sprintf("The %s holds %s.", server, held))
	case oneMisses:
		all = append(all, fmt.Sprintf("Even one session misses, so the %s holds none within these limits.", server))
	case noneHolds:
		if r.missed.missesWhenIdle(r.Attainment) {
			all = append(all, fmt.Sprintf("No rate meets these limits: the %s misses them even when it is mostly idle.", server))
		} else {
			all = append(all, "No rate that was tried holds. Give a lower --session-rate to start from.")
		}
	case topHolds:
		all = append(all, fmt.Sprintf("The %s holds at least %s: the top of the search never missed. Raise --max-concurrency to find its limit.", server, held))
	case stopped:
		known := "no step has held so far, so the capacity is unknown"
		if r.held != nil {
			known = fmt.Sprintf("the %s holds at least %s", server, held)
		}
		all = append(all, "The search stopped early: "+known+".")
	}
	if s := r.inconclusive; s != nil && s.Verdict == unmeasured {
		all = append(all, fmt.Sprintf("With %s, %s.", s.name(), s.progress()))
	}
	if r.held != nil {
		all = append(all, r.heldSentence())
	}
	if s := r.missed; s != nil {
		opening := "With"
		if r.Outcome == found {
			opening = "What gives way first: with"
		}
		_, why := s.whyMissed()
		all = append(all, fmt.Sprintf("%s %s, %s.", opening, s.name(), why))
	}
	return all
}

func (r *Result) heldSentence() string {
	return fmt.Sprintf("With %s, %s of %s met every limit, and %s must.", r.held.name(), r.held.share(), display.Count(r.held.Turns, "turn"), percent(r.Attainment))
}

func percent(share float64) string { return fmt.Sprintf("%.6g%%", 100*share) }
