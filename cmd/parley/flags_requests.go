package main

import (
	"cmp"
	"time"
)

// windows is how many of --measurement-interval GenAI-Perf needs to call a run stable.
const windows = 3

// requestFlags are GenAI-Perf's load flags, which count requests. A request is a session of one turn.
type requestFlags struct {
	Concurrency   int     `placeholder:"N" help:"Requests in flight, or sessions alive if they have several turns."`
	Rate          float64 `name:"request-rate" placeholder:"N" help:"Requests a second, evenly spaced."`
	FixedSchedule bool    `negatable:"" help:"Insist on replaying a file by its timestamps, or drop them. Default: replay them, unless a flag sets the load."`
	Count         int     `name:"request-count" aliases:"num-requests" placeholder:"N" help:"Requests to measure; a file starts over if it has fewer. It gives way to --num-sessions."`
	Interval      int     `name:"measurement-interval" short:"p" placeholder:"MS" help:"Send for three windows of this many milliseconds."`
	Warmup        int     `name:"warmup-request-count" aliases:"num-warmup-requests" placeholder:"N" help:"Further requests that are played to their end before the run, and are in no figure."`
}

// shape merges the two kinds of load flags. Where GenAI-Perf ignores one flag beside another, so does Parley, but says so.
func (f *runFlags) shape(call *invocation) (shape, error) {
	s, r := shape{loadFlags: f.Load}, f.Requests
	if call.given("session-concurrency") {
		noteUnusedFlags(call, "--session-concurrency sets the load", "concurrency", "request-rate", "fixed-schedule")
		r.Concurrency, r.Rate, r.FixedSchedule = 0, 0, false
	}
	if reason := f.fixedSize(call); reason != "" {
		noteUnusedFlags(call, reason, "request-count", "measurement-interval")
		r.Count, r.Interval = 0, 0
	}
	err := call.aboveZero("session-concurrency", "session-rate", "speedup", "duration",
		"concurrency", "request-rate", "request-count", "measurement-interval", "num-dataset-entries")
	switch {
	case err != nil:
		return s, err
	case r.Rate > 0 && s.Rate > 0:
		return s, usagef("--request-rate and --session-rate each set the arrivals; drop one of them")
	case r.Interval > 0 && (r.Count > 0 || s.Duration > 0):
		return s, usagef("--measurement-interval and %s each end the run; drop one of them", call.firstGiven("request-count", "duration"))
	case r.Interval > 0:
		s.Duration = s.Warmup + windows*time.Duration(r.Interval)*time.Millisecond
	}
	s.Concurrency, s.Rate, s.even = cmp.Or(s.Concurrency, r.Concurrency), cmp.Or(s.Rate, r.Rate), r.Rate > 0
	s.onClock, s.offClock = r.FixedSchedule, !r.FixedSchedule && call.given("fixed-schedule")
	s.requests, s.warmupRequests = r.Count, r.Warmup
	return s, s.check(call)
}

// fixedSize says what sets the size of the run in place of a count of requests or of windows, if anything does.
func (f *runFlags) fixedSize(call *invocation) string {
	switch {
	case call.given("num-sessions"):
		return "--num-sessions sets the size of the run"
	case f.Workload.isPayload():
		return "a payload: file plays once; drop that prefix to change it"
	case call.given("input-file") && call.given("session-concurrency"):
		return "with --session-concurrency a file plays once, or for --num-sessions"
	}
	return ""
}

// bySessions reports whether the run is one that GenAI-Perf would call a run of sessions.
func bySessions(call *invocation, manyTurns bool) bool {
	return call.given("session-concurrency") || !call.given("concurrency") && (manyTurns || call.given("num-sessions"))
}
