package plan

import (
	"cmp"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
)

// windows is how many of --measurement-interval GenAI-Perf needs to call a run stable.
const windows = 3

// requestFlags are GenAI-Perf's load flags, which count requests. A request is a session of one turn.
type requestFlags struct {
	Concurrency   cli.Optional[int] `placeholder:"N" help:"Requests in flight, or sessions alive if they have several turns."`
	Rate          float64           `name:"request-rate" placeholder:"N" help:"Requests a second, evenly spaced."`
	FixedSchedule *bool             `negatable:"" help:"Insist on replaying a file by its timestamps, or drop them. Default: replay them, unless a flag sets the load."`
	Count         int               `name:"request-count" aliases:"num-requests" placeholder:"N" help:"Requests to measure; a file starts over if it has fewer. It gives way to --num-sessions."`
	Interval      int               `name:"measurement-interval" short:"p" placeholder:"MS" unit:"ms" help:"Send for three windows of this length, in milliseconds or with a unit (20s)."`
	Warmup        int               `name:"warmup-request-count" aliases:"num-warmup-requests" placeholder:"N" help:"Further requests that are played to their end before the run, and are in no figure."`
}

// shape merges the two kinds of load flags. Where GenAI-Perf ignores one flag beside another, so does Parley, but says so.
func (f *Spec) shape(p *planner) (shape, error) {
	s, r := shape{loadFlags: f.Load}, f.Requests
	if s.Concurrency.Given {
		p.noteUnused("--session-concurrency sets the load", "concurrency", "request-rate", "fixed-schedule")
		r.Concurrency.Value, r.Rate, r.FixedSchedule = 0, 0, nil
	}
	if reason := f.fixedSize(); reason != "" {
		p.noteUnused(reason, "request-count", "measurement-interval")
		r.Count, r.Interval = 0, 0
	}
	err := p.aboveZero("session-concurrency", "session-rate", "speedup", "duration",
		"concurrency", "request-rate", "request-count", "measurement-interval", "num-dataset-entries")
	switch {
	case err != nil:
		return s, err
	case r.Rate > 0 && s.Rate > 0:
		return s, usagef("--request-rate and --session-rate each set the arrivals; drop one of them")
	case r.Interval > 0 && (r.Count > 0 || s.Duration > 0):
		return s, usagef("--measurement-interval and %s each end the run; drop one of them", p.firstGiven("request-count", "duration"))
	case r.Interval > 0:
		s.Duration = s.Warmup + windows*time.Duration(r.Interval)*time.Millisecond
	}
	s.Concurrency.Value, s.Rate, s.even = cmp.Or(s.Concurrency.Value, r.Concurrency.Value), cmp.Or(s.Rate, r.Rate), r.Rate > 0
	if r.FixedSchedule != nil {
		s.onClock, s.offClock = *r.FixedSchedule, !*r.FixedSchedule
	}
	s.requests, s.warmupRequests = r.Count, r.Warmup
	return s, s.check(p)
}

// fixedSize says what sets the size of the run in place of a count of requests or of windows, if anything does.
func (f *Spec) fixedSize() string {
	switch {
	case f.Workload.Synth.NumSessions.Given:
		return "--num-sessions sets the size of the run"
	case f.Workload.isPayload():
		return "a payload: file plays once; drop that prefix to change it"
	case f.Workload.InputFile.Given && f.Load.Concurrency.Given:
		return "with --session-concurrency a file plays once, or for --num-sessions"
	}
	return ""
}

// bySessions reports whether the run is one that GenAI-Perf would call a run of sessions.
func (f *Spec) bySessions(manyTurns bool) bool {
	return f.Load.Concurrency.Given || !f.Requests.Concurrency.Given && (manyTurns || f.Workload.Synth.NumSessions.Given)
}

// concurrency is the value of --session-concurrency or else of --concurrency, or 0.
func (f *Spec) concurrency() int {
	return cmp.Or(f.Load.Concurrency.Value, f.Requests.Concurrency.Value)
}
