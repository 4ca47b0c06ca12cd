package main

import (
	"strings"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/workload"
	"example.com/parley/synth"
)

// workloadFlags say which sessions are played.
type workloadFlags struct {
	InputFile string     `placeholder:"FILE" help:"Sessions to replay, with or without the prefix payload:. Default: synthetic sessions."`
	Salt      string     `placeholder:"TEXT" help:"Picks the made-up words. Default: fresh on each run, so that no run hits the last one's cache."`
	Synth     synthFlags `embed:"" group:"Synthetic sessions, and what a file leaves unset"`
}

func (f *workloadFlags) source(call *invocation, concurrency int) (dataset.Source, error) {
	spec, err := f.Synth.spec(call, concurrency)
	if err != nil {
		return nil, err
	}
	if !call.given("input-file") {
		return synth.New(spec), nil
	}
	file, err := dataset.Open(strings.TrimPrefix(f.InputFile, "payload:"), dataset.Options{})
	if err != nil {
		return nil, usageError{err}
	}
	call.note(file.Notes...)
	noteUnusedFlags(call, "a file has its own sessions",
		"session-turns-mean", "session-turns-stddev", "num-prefix-prompts", "prefix-prompt-length", "prefix-role")
	survey := workload.Measure(call.ctx, file, func(d time.Duration) time.Duration { return d })
	if survey.Delays > 0 {
		noteUnusedFlags(call, "the file has its own delays", "session-turn-delay-mean", "session-turn-delay-stddev")
	} else if survey.Turns > survey.Sessions {
		call.notef("The file has no delays, so think time comes from --session-turn-delay-mean (%v ms).", spec.Think.Mean)
	}
	src := synth.Fill(file, spec)
	if call.given("num-sessions") {
		src = workload.Loop(src, spec.Sessions)
	}
	return src, nil
}

func noteUnusedFlags(call *invocation, reason string, names ...string) {
	for _, name := range names {
		if call.given(name) {
			call.notef("--%s has no effect: %s.", name, reason)
		}
	}
}
