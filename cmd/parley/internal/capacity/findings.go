package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/task"
	"example.com/parley/report"
	"example.com/parley/session"
)

// gatherFindings keeps what the deciding steps found, and the step that stopped the search, once for each code.
func (r *Result) gatherFindings() {
	for _, step := range []*Step{r.held, r.missed, r.inconclusive} {
		if step == nil {
			continue
		}
		for _, f := range step.Findings {
			prefix := "With " + step.name()
			switch {
			case f.Code == "client_overloaded" && step == r.held:
				r.add(f.Code, prefix+", Parley itself was overloaded, so the answer may be too high. "+f.Message)
			case f.Code == "client_overloaded" && step == r.missed:
				r.add(f.Code, prefix+", Parley itself was overloaded, so the limit found may be its own and not the server's. "+f.Message)
			case slices.ContainsFunc(r.Findings, func(have report.Finding) bool { return have.Code == f.Code }):
			case f.Code == "simulated" || f.Code == "predicted":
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
			r.held.name(), formatInt(r.held.sent.Failed), display.Count(sent, "turn")))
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
	case longest == 0 && load.Rate > 0: // Arrivals stand for people whether or not they think.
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
			safer = fmt.Sprintf("The %s that held by a clear margin is %s.", r.best(), s.figure(r.find))
		}
	}
	r.add("close_call", fmt.Sprintf("With %s, the margin is within chance for %s. %s Raise --step-duration for a firmer answer.",
		r.held.name(), display.Count(r.held.Turns, "turn"), safer))
}
