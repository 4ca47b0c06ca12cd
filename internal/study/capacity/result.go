package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/render"
	"example.com/parley/report"
	"example.com/parley/session"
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
}

func newResult(cfg Config, steps []Step, cutShort bool) *Result {
	r := &Result{Attainment: cfg.Attainment, Limits: cfg.Run.About.Goodput, Steps: steps, Findings: []report.Finding{}}
	for i := range steps { // each step lies between the last that held and the last that missed
		switch step := &steps[i]; step.Verdict {
		case holds:
			r.held, r.MaxSessions = step, &step.Sessions
		case misses:
			r.missed, r.MissedAt, r.BrokeFirst = step, &step.Sessions, new(step.mainCause().name)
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
	return r
}

func (r *Result) sentences() (all []string) {
	switch r.Outcome {
	case found:
		all = append(all, fmt.Sprintf("The server holds %s at once.", render.Count(r.held.Sessions, "session")))
	case oneMisses:
		all = append(all, "Even one session misses, so the server holds none within these limits.")
	case topHolds:
		all = append(all, fmt.Sprintf("The server holds at least %s at once: the top of the search never missed. Raise --max-concurrency to find its limit.",
			render.Count(r.held.Sessions, "session")))
	case stopped:
		known := "no step has held so far, so the capacity is unknown"
		if r.held != nil {
			known = fmt.Sprintf("the server holds at least %s at once", render.Count(r.held.Sessions, "session"))
		}
		all = append(all, "The search stopped early: "+known+".")
	}
	if s := r.held; s != nil {
		all = append(all, fmt.Sprintf("With %s, %s of %s met every limit, and %s must.",
			render.Count(s.Sessions, "session"), s.share(), render.Count(s.Turns, "turn"), percent(r.Attainment)))
	}
	if s := r.missed; s != nil {
		c := s.mainCause()
		all = append(all, fmt.Sprintf("What gives way first: with %s, %d of %s %s.",
			render.Count(s.Sessions, "session"), c.turns, render.Count(s.Turns, "turn"), c.what))
	}
	return all
}

// gatherFindings keeps what the deciding steps found, once for each code.
func (r *Result) gatherFindings() {
	for _, step := range []*Step{r.held, r.missed} {
		if step == nil {
			continue
		}
		for _, f := range step.Findings {
			at := "With " + render.Count(step.Sessions, "session")
			switch {
			case f.Code == "client_overloaded" && step == r.held:
				r.add(f.Code, at+", Parley itself was overloaded, so the answer may be too high. "+f.Message)
			case f.Code == "client_overloaded":
				r.add(f.Code, at+", Parley itself was overloaded, so the limit found may be its own and not the server's. "+f.Message)
			case slices.ContainsFunc(r.Findings, func(have report.Finding) bool { return have.Code == f.Code }):
			case f.Code == "simulated":
				r.add(f.Code, f.Message)
			default:
				r.add(f.Code, at+": "+f.Message)
			}
		}
	}
	if r.held == nil {
		return
	}
	for _, l := range r.held.Limits {
		if l.Tail == nil {
			r.add("limit_unmeasured", fmt.Sprintf("No turn had a value for %s, as when each reply is one chunk, so that limit was never tested.", l.Metric))
		}
	}
}

// warnOfThinking says if the think times keep a session from standing for a user, or a step from seeing all turns.
func (r *Result) warnOfThinking(sample dataset.Source, load session.Load) {
	var turns, unseen int
	var longest time.Duration
	for i := range sample.Len() {
		for _, turn := range sample.At(i).Turns {
			turns++
			think := load.Delay(*cmp.Or(turn.Think, new(time.Duration)))
			if longest = max(longest, think); think > load.Duration {
				unseen++
			}
		}
	}
	switch share := float64(unseen) / float64(turns); {
	case longest == 0:
		r.add("no_think_time", "These sessions never think, so each is one request in flight at all times. "+
			"To count people, who read and type, give --preset chat, or several turns and --session-turn-delay-mean.")
	case share > (1-r.Attainment)/2:
		r.add("long_thinks_unseen", fmt.Sprintf("%.1f%% of turns follow a think time longer than a step of %s, so they were seen only as warm-up. "+
			"They are the likeliest to miss the cache, and the answer may be too high; raise --step-duration towards %s.",
			100*share, render.Span(load.Duration), render.Span(longest)))
	}
}

func (r *Result) add(code, message string) {
	r.Findings = append(r.Findings, report.Finding{Code: code, Message: message})
}

func percent(share float64) string { return fmt.Sprintf("%.6g%%", 100*share) }
