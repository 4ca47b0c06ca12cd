package main

import (
	"errors"
	"io"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/diagnose"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/study"
)

type diagnoseCmd struct{ plan.Diagnose }

func (*diagnoseCmd) Help() string {
	return `Sends at most 60 requests of its own choosing, so profile's flags for load and workload are ignored.
Here --request-timeout is 30s unless given.

Examples:

  parley diagnose --url localhost:8000
  parley diagnose --simulate --sim-max-batch 2 --sim-tokens-per-chunk 8`
}

// BeforeReset keeps the flags that do nothing here out of the help.
func (*diagnoseCmd) BeforeReset(parsed *kong.Context) error { //nolint:unparam // kong needs a hook to return an error
	for _, flag := range parsed.Flags() {
		flag.Hidden = flag.Hidden || !plan.AppliesToDiagnose(flag)
	}
	return nil
}

func (c *diagnoseCmd) Run(call *invocation) error {
	cfg, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	call.graceful.Store(true)
	result, err := diagnose.Run(call.ctx, study.New(c.Output.ArtifactDir, "diagnose", call.stderr), cfg, c.MaxTime)
	if result == nil {
		return err
	}
	if c.Output.JSON {
		return errors.Join(err, render.JSON(call.stdout, result))
	}
	_, writeErr := io.WriteString(call.stdout, result.String())
	return errors.Join(err, writeErr)
}
