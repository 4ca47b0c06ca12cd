package main

import (
	"math"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/workload"
	"example.com/parley/synth"
)

// workloadFlags say which sessions are played.
type workloadFlags struct {
	InputFile    string     `placeholder:"FILE" help:"Sessions to replay: a file, a folder of traces, or - for standard input. The prefix payload: is optional. Default: synthetic sessions."`
	File         fileFlags  `embed:""`
	Entries      int        `name:"num-dataset-entries" aliases:"num-prompts" placeholder:"N" help:"Draw only this many synthetic prompts and send them again and again, so that a cache can serve them. Default: each is new."`
	ExactRepeats bool       `help:"When a file starts over, send the same text again, with no marker to keep it from the cache."`
	Salt         string     `placeholder:"TEXT" help:"Picks the made-up words. Default: fresh on each run, so that no run hits the last one's cache."`
	Synth        synthFlags `embed:"" group:"Synthetic sessions, and what a file leaves unset"`
}

// sessions is a workload, with what the load depends on.
type sessions struct {
	source   dataset.Source
	sample   dataset.Source // set if source is endless
	timed    bool           // it runs on its own clock
	thinks   bool
	seed     uint64
	maxDelay time.Duration // of a preset
}

const (
	endless        = math.MaxInt32 // sessions
	sampleSessions = 1000
)

func (f *workloadFlags) sessions(call *invocation, load *loadFlags, countTokens func(string) int) (sessions, error) {
	spec, err := f.Synth.spec(call, load.Concurrency, load.MaxDelay)
	if err != nil {
		return sessions{}, err
	}
	s := sessions{seed: spec.Seed, maxDelay: spec.MaxThink}
	forever := load.Duration > 0 && !call.given("num-sessions")
	if !call.given("input-file") {
		if flag := call.firstGiven("input-format", "delay-position", "history"); flag != "" {
			return s, usagef("%s needs --input-file", flag)
		}
		noteUnusedSynthFlags(call, spec)
		sample := spec
		sample.Sessions = min(spec.Sessions, sampleSessions)
		if forever {
			sample.Sessions, spec.Sessions = sampleSessions, endless
			s.sample = synth.New(sample)
		}
		s.source, s.thinks = synth.New(spec), surveyOf(call, synth.New(sample)).Thinks
		return s, nil
	}

	file, err := f.File.open(call, f.InputFile, countTokens)
	if err != nil {
		return s, err
	}
	period := s.takeFile(call, file, spec, load.paced())
	switch {
	case forever:
		s.source, s.sample = workload.Loop(s.source, endless, period), s.source
	case call.given("num-sessions"):
		s.source = workload.Loop(s.source, spec.Sessions, period)
	}
	return s, nil
}

// takeFile makes one pass over the file the source, and returns how long a pass takes on the file's own clock.
func (s *sessions) takeFile(call *invocation, file dataset.Source, spec synth.Spec, paced bool) (period time.Duration) {
	noteUnusedFlags(call, "a file has its own sessions",
		"session-turns-mean", "session-turns-stddev", "num-prefix-prompts", "prefix-prompt-length", "prefix-role")
	own := surveyOf(call, file)
	if !own.Drawn {
		noteUnusedFlags(call, "the file gives every input", "synthetic-input-tokens-mean", "synthetic-input-tokens-stddev")
	}
	if !own.Unlimited {
		noteUnusedFlags(call, "the file sets every output length", "output-tokens-mean", "output-tokens-stddev")
	}
	laterTurns := own.Turns - own.Sessions
	switch {
	case own.Timed || own.Delays > 0 && own.Delays >= laterTurns:
		s.maxDelay = 0 // a preset caps only what it draws
		noteUnusedFlags(call, "the file has its own times", "session-turn-delay-mean", "session-turn-delay-stddev")
	case laterTurns == 0:
		noteUnusedFlags(call, "no session has a second turn", "session-turn-delay-mean", "session-turn-delay-stddev")
	case own.Delays == 0:
		call.notef("The file has no delays, so think time comes from the flags: %.0f ms on average.", spec.Think.Mean)
	}
	s.source = synth.Fill(file, spec)
	if own.Timed {
		s.source, period = workload.OnClock(s.source)
		if s.timed = !paced; paced {
			call.notef("%s replaces the file's timestamps; the gaps within a session become its think times.",
				call.firstGiven("session-concurrency", "session-rate"))
			s.source = workload.OffClock(s.source)
		}
	}
	s.thinks = own.Thinks || laterTurns > 0 && surveyOf(call, s.source).Thinks
	return period
}

func surveyOf(call *invocation, src dataset.Source) workload.Survey {
	return workload.Measure(call.ctx, src, func(d time.Duration) time.Duration { return d })
}

// noteUnusedSynthFlags names the flags that need another to have any effect.
func noteUnusedSynthFlags(call *invocation, spec synth.Spec) {
	if spec.Prefixes == 0 {
		noteUnusedFlags(call, "there is no prefix without --num-prefix-prompts", "prefix-prompt-length", "prefix-role")
	}
	if spec.Turns.Mean == 1 && spec.Turns.Stddev == 0 {
		noteUnusedFlags(call, "--session-turns-mean is 1, so no turn follows", "session-turn-delay-mean", "session-turn-delay-stddev")
	}
}

func noteUnusedFlags(call *invocation, reason string, names ...string) {
	for _, name := range names {
		if call.given(name) {
			call.notef("--%s has no effect: %s.", name, reason)
		}
	}
}
