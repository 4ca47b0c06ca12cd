package main

import (
	"time"

	"example.com/parley/session"
)

// loadFlags say when sessions start and how long they think.
type loadFlags struct {
	Concurrency int           `name:"session-concurrency" placeholder:"N" help:"Sessions alive at once; a session holds its slot while it thinks. Default: 1."`
	RampUp      time.Duration `placeholder:"DURATION" help:"Open the slots evenly over this time, such as 30s. Default: all at once."`
	DelayRatio  float64       `name:"session-delay-ratio" default:"1" help:"Multiplies every think time; 0 means no waiting."`
	MaxDelay    time.Duration `placeholder:"DURATION" help:"Caps every think time, before the ratio, such as 30s. Default: no cap."`
}

func (f *loadFlags) load(call *invocation) (session.Load, error) {
	load := session.Load{Concurrency: max(f.Concurrency, 1), RampUp: f.RampUp, DelayRatio: &f.DelayRatio, MaxDelay: f.MaxDelay}
	if call.given("session-concurrency") && f.Concurrency == 0 {
		return load, usagef("--session-concurrency must be at least 1")
	}
	if call.given("max-delay") && f.MaxDelay == 0 {
		load.DelayRatio = new(0.0) // to Load, a cap of 0 is no cap
	}
	return load, nil
}
