package plan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// loadFlags say when sessions start and how long they think.
type loadFlags struct {
	Concurrency cli.Optional[int]           `name:"session-concurrency" placeholder:"N" help:"Sessions alive at once; a session holds its slot while it thinks. Default: 1, or no cap with a rate or timestamps."`
	Rate        float64                     `name:"session-rate" placeholder:"N" help:"New sessions a second, as Poisson arrivals that do not slow down with the server."`
	Speedup     cli.Optional[float64]       `default:"1" help:"Replay a file's timestamps this many times faster."`
	Timestamps  cli.Optional[string]        `default:"all" enum:"all,first" placeholder:"all|first" help:"Which of a file's timestamps to follow: all, or only each session's first, after which think times pace it. Default: all, but first for a log of requests."`
	RampUp      time.Duration               `placeholder:"DURATION" help:"Open the slots evenly over this time, such as 30s. Default: all at once."`
	DelayRatio  cli.Optional[float64]       `name:"session-delay-ratio" aliases:"conversation-turn-delay-ratio" default:"1" help:"Multiplies every think time; 0 means no waiting."`
	MaxDelay    cli.Optional[time.Duration] `placeholder:"DURATION" help:"Caps every think time, before the ratio, such as 30s. Default: no cap, or 10m with a preset."`
	Duration    time.Duration               `placeholder:"DURATION" help:"Send for this long, such as 5m, making new sessions or looping the file. Turns in flight then finish."`
	Warmup      time.Duration               `name:"warmup-duration" placeholder:"DURATION" help:"Leave the turns sent in this opening time out of every figure."`
}

// firstTimestamps is the value of --timestamps that leaves a session's later turns to their think times.
const firstTimestamps = "first"

// loadShape merges loadFlags and requestFlags. It is a copy, so that the saved flags stay as they were given.
type loadShape struct {
	loadFlags
	even             bool // Rate counts requests, evenly spaced
	fixedSchedule    bool // the file must have timestamps
	ignoreTimestamps bool
	requests         int // turns to play; 0 if they are not counted
	warmupRequests   int
}

// paced reports whether the flags set the load, in place of a file's timestamps.
func (f *loadShape) paced() bool { return f.Concurrency.Value > 0 || f.Rate > 0 || f.ignoreTimestamps }

// sizeFlag names the flag that would make the run larger.
func (f *loadShape) sizeFlag() string {
	if f.requests > 0 {
		return "--request-count"
	}
	return "--num-sessions"
}

// pacingFlag names the flag that makes a shape paced.
func pacingFlag(p *planner) string {
	return cmp.Or(p.firstGiven("session-concurrency", "session-rate", "concurrency", "request-rate"), "--no-fixed-schedule")
}

func (f *loadShape) check(p *planner) error {
	switch {
	case f.Duration > 0 && f.Warmup >= f.Duration:
		return usagef("--warmup-duration %v is part of --duration %v, and leaves nothing to measure; shorten it", f.Warmup, f.Duration)
	case f.RampUp > 0 && f.Concurrency.Value == 0:
		return usagef("--ramp-up opens the slots of --session-concurrency; give that too")
	case f.Speedup.Given && f.paced():
		return usagef("--speedup scales a file's own clock, which %s replaces; drop one of them, or use --session-delay-ratio",
			pacingFlag(p))
	case f.Timestamps.Given && f.paced():
		return usagef("--timestamps chooses among a file's timestamps, which %s drops; drop one of the two flags", pacingFlag(p))
	case f.fixedSchedule && f.paced():
		return usagef("--fixed-schedule follows a file's own clock, which %s replaces; drop one of them", pacingFlag(p))
	case f.RampUp > 0 && f.warmupRequests > 0:
		return usagef("--warmup-request-count would load the server in full before --ramp-up; use --warmup-duration")
	}
	return nil
}

func (f *loadShape) load(p *planner, s sessions) (session.Load, error) {
	load := session.Load{
		Concurrency: f.Concurrency.Value, RampUp: f.RampUp, Rate: f.Rate, Even: f.even, Seed: s.seed, Speedup: f.Speedup.Value,
		DelayRatio: &f.DelayRatio.Value, MaxDelay: cmp.Or(f.MaxDelay.Value, s.maxDelay), Duration: f.Duration, Warmup: f.Warmup,
	}
	if f.Concurrency.Value == 0 && f.Rate == 0 && !s.timed {
		load.Concurrency = 1
	}
	if f.MaxDelay.Given && f.MaxDelay.Value == 0 {
		load.DelayRatio = new(0.0) // to Load, a cap of 0 is no cap
	}
	switch {
	case f.even && s.multiTurn:
		return load, usagef("--request-rate spaces single requests, but these sessions have several turns; use --session-rate")
	case f.fixedSchedule && !s.timed:
		return load, usagef("--fixed-schedule needs an --input-file with timestamps; give one, or drop it")
	case f.Speedup.Given && !s.timed:
		return load, usagef("--speedup needs an --input-file with timestamps; to scale think times, use --session-delay-ratio")
	case f.Timestamps.Given && !s.timed:
		return load, usagef("--timestamps needs an --input-file with timestamps; give one, or drop it")
	case f.DelayRatio.Value != 1:
		f.warnOfUnusedRatio(p, s, load)
	case f.Speedup.Value != 1 && s.hasDelays && !f.DelayRatio.Given:
		p.Note("--speedup scales the timestamps only; to scale the file's delays too, add --session-delay-ratio.")
	}
	return load, nil
}

func (f *loadShape) warnOfUnusedRatio(p *planner, s sessions, load session.Load) {
	const warning = "Warning: --session-delay-ratio has no effect"
	followsAll := s.timed && s.multiTurn && f.Timestamps.Value != firstTimestamps
	switch {
	case followsAll && !s.hasDelays:
		p.Note(warning + ": the file has timestamps and no delays. Use --speedup, or add --timestamps first to scale its gaps.")
	case followsAll:
		load.DelayRatio = new(max(f.DelayRatio.Value, 1)) // a ratio has an effect if either it or 1 outlasts the timestamp
		if held, later := workload.HeldByTimestamps(s.pass, f.Speedup.Value, load.Delay); 2*held > later {
			p.notef("%s on %d of %d later turns, which wait for their timestamps unless replies are slow. "+
				"Add --timestamps first to follow think times.", warning, held, later)
		}
	case s.timed && !s.hasDelays:
		p.Note(warning + ": the file has timestamps and no delays. Use --speedup.")
	case !s.hasDelays:
		p.Note(warning + ": the workload has no delays. Set --session-turn-delay-mean.")
	}
}

// loadName is the last part of a run folder's name.
func loadName(load session.Load, bySessions bool) string {
	var parts []string
	if load.Concurrency > 0 && bySessions {
		parts = append(parts, fmt.Sprintf("session_concurrency%d", load.Concurrency))
	} else if load.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("concurrency%d", load.Concurrency))
	}
	if load.Even {
		parts = append(parts, "request_rate"+withPoint(load.Rate))
	} else if load.Rate > 0 {
		parts = append(parts, "session_rate"+withPoint(load.Rate))
	}
	return cmp.Or(strings.Join(parts, "-"), "fixed_schedule")
}

// withPoint writes 5 as 5.0, as GenAI-Perf's folder names do.
func withPoint(v float64) string {
	text := strconv.FormatFloat(v, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// stableWindows is how many of --measurement-interval GenAI-Perf needs to call a run stable.
const stableWindows = 3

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
func (f *Spec) shape(p *planner) (loadShape, error) {
	s, r := loadShape{loadFlags: f.Load}, f.Requests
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
		s.Duration = s.Warmup + stableWindows*time.Duration(r.Interval)*time.Millisecond
	}
	s.Concurrency.Value, s.Rate, s.even = cmp.Or(s.Concurrency.Value, r.Concurrency.Value), cmp.Or(s.Rate, r.Rate), r.Rate > 0
	if r.FixedSchedule != nil {
		s.fixedSchedule, s.ignoreTimestamps = *r.FixedSchedule, !*r.FixedSchedule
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
func (f *Spec) bySessions(multiTurn bool) bool {
	return f.Load.Concurrency.Given || !f.Requests.Concurrency.Given && (multiTurn || f.Workload.Synth.NumSessions.Given)
}

// concurrency is the value of --session-concurrency or else of --concurrency, or 0.
func (f *Spec) concurrency() int {
	return cmp.Or(f.Load.Concurrency.Value, f.Requests.Concurrency.Value)
}
