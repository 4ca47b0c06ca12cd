package main

import (
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/dataset"
)

type synthCmd struct{ plan.Synth }

func (*synthCmd) Help() string {
	return "Example:\n\n  parley synth --num-sessions 100 --session-turns-mean 4 --session-turn-delay-mean 5000 > sessions.jsonl"
}

func (c *synthCmd) Run(call *invocation) error {
	sessions, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	return dataset.Write(call.stdout, sessions)
}
