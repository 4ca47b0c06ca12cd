package main

import (
	"example.com/parley/dataset"
	"example.com/parley/synth"
)

type synthCmd struct {
	Synth       synthFlags `embed:"" group:"Sessions"`
	Concurrency int        `name:"session-concurrency" placeholder:"N" group:"Sessions" help:"Only sets the default of --num-sessions, as in profile."`
}

func (*synthCmd) Help() string {
	return "Example:\n\n  parley synth --num-sessions 100 --session-turns-mean 4 --session-turn-delay-mean 5000 > sessions.jsonl"
}

func (c *synthCmd) Run(call *invocation) error {
	spec, err := c.Synth.spec(call, c.Concurrency, 0)
	if err != nil {
		return err
	}
	return dataset.Write(call.stdout, synth.New(spec))
}
