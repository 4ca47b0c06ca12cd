package main

import (
	"time"

	"example.com/parley/dataset"
	"example.com/parley/synth"
)

type synthCmd struct {
	Synth       synthFlags    `embed:"" group:"Sessions"`
	Concurrency int           `name:"session-concurrency" placeholder:"N" group:"Sessions" help:"Only sets the default of --num-sessions, as in profile."`
	MaxDelay    time.Duration `placeholder:"DURATION" group:"Sessions" help:"Caps the think times of a preset, such as 30s. Default: 10m."`
}

func (*synthCmd) Help() string {
	return "Example:\n\n  parley synth --num-sessions 100 --session-turns-mean 4 --session-turn-delay-mean 5000 > sessions.jsonl"
}

func (c *synthCmd) Run(call *invocation) error {
	if call.given("max-delay") && !call.given("preset") {
		return usagef("--max-delay changes the cap of a --preset; without one, give --max-delay to the profile that replays the file")
	}
	spec, err := c.Synth.spec(call, c.Concurrency, c.MaxDelay)
	if err != nil {
		return err
	}
	noteUnusedSynthFlags(call, spec)
	return dataset.Write(call.stdout, synth.New(spec))
}
