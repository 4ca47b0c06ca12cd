package main

import (
	"errors"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/capacity"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/study"
)

type capacityCmd struct{ plan.Capacity }

func (*capacityCmd) Help() string {
	return `Examples:

  parley capacity --url localhost:8000 --preset chat --goodput time_to_first_token:500 inter_token_latency:50
  parley capacity --url localhost:8000 --preset chat --find rate --goodput ttft:500
  parley capacity --predict server.json --preset chat --find replicas --session-concurrency 10000 --goodput ttft:500
  parley capacity --simulate --sim-max-batch 24 --isl 20 --osl 10 --step-duration 1s --goodput time_to_first_token:80`
}

// BeforeReset keeps the flags that are refused here out of the help.
func (*capacityCmd) BeforeReset(parsed *kong.Context) error { //nolint:unparam // kong needs a hook to return an error
	for _, flag := range parsed.Flags() {
		flag.Hidden = flag.Hidden || !plan.AppliesToCapacity(flag)
	}
	return nil
}

func (c *capacityCmd) Run(call *invocation) error {
	search, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	call.graceful.Store(true)
	result, err := capacity.Find(call.ctx, study.New(c.Output.ArtifactDir, "capacity", call.stderr), search)
	switch {
	case result == nil:
		return err
	case c.Output.JSON:
		return errors.Join(err, render.JSON(call.stdout, result))
	}
	return errors.Join(err, result.Terminal(call.stdout))
}
