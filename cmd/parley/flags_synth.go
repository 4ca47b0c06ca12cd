package main

import (
	"time"

	"example.com/parley/synth"
)

// synthFlags shape synthetic sessions, and fill in what a file leaves unset.
type synthFlags struct {
	NumSessions  int     `placeholder:"N" help:"Sessions to run; a file starts over if it has fewer. Default: a file once, or else twice the concurrency and at least 10."`
	TurnsMean    float64 `name:"session-turns-mean" default:"1" help:"Turns in a session."`
	TurnsStddev  float64 `name:"session-turns-stddev" default:"0" help:"Their standard deviation."`
	DelayMean    float64 `name:"session-turn-delay-mean" default:"0" help:"Think time between turns, in milliseconds."`
	DelayStddev  float64 `name:"session-turn-delay-stddev" default:"0" help:"Its standard deviation, in milliseconds."`
	InputMean    float64 `name:"synthetic-input-tokens-mean" aliases:"isl" default:"550" help:"New input tokens in a turn (also --isl)."`
	InputStddev  float64 `name:"synthetic-input-tokens-stddev" default:"0" help:"Their standard deviation."`
	OutputMean   float64 `name:"output-tokens-mean" aliases:"osl" placeholder:"N" help:"Output tokens in a turn (also --osl). Default: no limit."`
	OutputStddev float64 `name:"output-tokens-stddev" default:"0" help:"Their standard deviation."`
	Prefixes     int     `name:"num-prefix-prompts" default:"0" help:"Size of the pool of shared prefixes; each session opens with one of them."`
	PrefixTokens int     `name:"prefix-prompt-length" default:"100" help:"Tokens in a prefix, on top of the input length."`
	PrefixRole   string  `enum:"user,system" default:"user" help:"A prefix opens the first user message (user) or is a system message (system)."`
	RandomSeed   uint64  `default:"0" help:"Fixes session ids, turn counts, lengths and delays."`
}

// spec returns the synthetic workload for a run at the given concurrency.
func (f *synthFlags) spec(call *invocation, concurrency int, _ time.Duration) (synth.Spec, error) {
	spec := synth.Spec{
		Seed: f.RandomSeed, Sessions: f.NumSessions,
		Turns:    synth.Dist{Mean: f.TurnsMean, Stddev: f.TurnsStddev},
		Think:    synth.Dist{Mean: f.DelayMean, Stddev: f.DelayStddev},
		Input:    synth.Dist{Mean: f.InputMean, Stddev: f.InputStddev},
		Output:   synth.Dist{Mean: f.OutputMean, Stddev: f.OutputStddev},
		Prefixes: f.Prefixes, PrefixTokens: f.PrefixTokens, PrefixRole: f.PrefixRole,
	}
	if !call.given("num-sessions") {
		spec.Sessions = max(10, 2*concurrency)
	}
	switch {
	case spec.Sessions == 0:
		return spec, usagef("--num-sessions is 0, so there is nothing to run; give at least 1, or leave it out")
	case f.TurnsMean < 1:
		return spec, usagef("--session-turns-mean must be at least 1")
	case f.OutputStddev > 0 && f.OutputMean == 0:
		return spec, usagef("--output-tokens-stddev needs --output-tokens-mean")
	}
	return spec, nil
}
