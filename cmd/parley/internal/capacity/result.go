package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/task"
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

// gatherFindings keeps what the deciding steps found, and the step that stopped the search, once for each code.
func (r *Result) gatherFindings() {
	for _, step := range []*Step{r.held, r.missed, r.inconclusive} {
		if step == nil {
			continue
		}
		for _, f := range step.Findings {
			prefix := "With " + display.Count(step.Sessions, "session")
			switch {
			case f.Code == "client_overloaded" && step == r.held:
				r.add(f.Code, prefix+", Parley itself was overloaded, so the answer may be too high. "+f.Message)
			case f.Code == "client_overloaded" && step == r.missed:
				r.add(f.Code, prefix+", Parley itself was overloaded, so the limit found may be its own and not the server's. "+f.Message)
			case slices.ContainsFunc(r.Findings, func(have report.Finding) bool { return have.Code == f.Code }):
			case f.Code == "simulated":
				r.add(f.Code, f.Message)
			default:
				r.add(f.Code, prefix+": "+f.Message)
			}
		}
	}
}

func (r *Result) warnOfUntestedLimits() {
	for _, l := range r.held.Limits {
		if l.Tail == nil && l.Metric != report.TimeToFirstToken && l.Metric != report.UserWait { // those fall back on latency
			r.add("limit_unmeasured", fmt.Sprintf("No turn had a value for %s, as when each reply is one chunk, so that limit was never tested.", l.Metric))
		}
	}
}

// warnOfWarmupFailures says if the answer held only because its failures fell in the warm-up.
// The sessions that they ended, likely the long ones, then gave way to fresh ones.
func (r *Result) warnOfWarmupFailures() {
	sent := r.held.sent.OK + r.held.sent.Failed
	if r.held.sent.Failed > r.held.Failed && float64(r.held.sent.OK)/float64(sent) < r.Attainment {
		r.add("warmup_failures", fmt.Sprintf("With %s, %s of %s failed if the warm-up is counted, which is more than the goal allows. "+
			"Fresh sessions took their place, so the answer may be too high; mend the cause, or raise --warmup-duration to a whole session.",
			display.Count(r.held.Sessions, "session"), formatInt(r.held.sent.Failed), display.Count(sent, "turn")))
	}
}

// warnOfThinking says if the think times keep a session from standing for a user, or a step from seeing all turns.
func (r *Result) warnOfThinking(sample dataset.Source, load session.Load) {
	step := load.Duration
	if r.held != nil {
		step = max(step, r.held.duration)
	}
	var turns, unseen int
	var longest time.Duration
	for i := range sample.Len() {
		for s := range task.Sessions(sample.At(i)) {
			for _, turn := range s.Turns {
				turns++
				think := load.Delay(*cmp.Or(turn.Think, new(time.Duration)))
				if longest = max(longest, think); think > step {
					unseen++
				}
			}
		}
	}
	switch share := float64(unseen) / float64(turns); {
	case longest == 0:
		r.add("no_think_time", "These sessions never think, so each has a request in flight at all times. "+
			"To count people, who read and type, give --preset chat, or several turns and --session-turn-delay-mean.")
	case r.held != nil && share > (1-r.Attainment)/2:
		r.add("long_thinks_unseen", fmt.Sprintf("%.1f%% of turns follow a think time longer than a step of %s, so they were seen only as warm-up. "+
			"They are the likeliest to miss the cache, and the answer may be too high; raise --warmup-duration towards %s.",
			100*share, display.Span(step), display.Span(longest)))
	}
}

func (r *Result) add(code, message string) {
	r.Findings = append(r.Findings, report.Finding{Code: code, Message: message})
}

// warnOfCloseCall says if the answer held by less than two standard errors. A search ends on such a step
// more often than not, since it keeps raising the load while steps hold by chance.
func (r *Result) warnOfCloseCall() {
	isClear := func(s *Step) bool {
		return *s.Attainment >= r.Attainment+2*math.Sqrt(r.Attainment*(1-r.Attainment)/float64(s.Turns))
	}
	if isClear(r.held) {
		return
	}
	safer := "No step held by a clear margin."
	for i := range r.Steps {
		if s := &r.Steps[i]; s.Verdict == holds && isClear(s) {
			safer = fmt.Sprintf("The most that held by a clear margin is %s.", formatInt(s.Sessions))
		}
	}
	r.add("close_call", fmt.Sprintf("With %s, the margin is within chance for %s. %s Raise --step-duration for a firmer answer.",
		display.Count(r.held.Sessions, "session"), display.Count(r.held.Turns, "turn"), safer))
}
