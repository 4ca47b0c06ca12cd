package main

import (
	"errors"
	"path/filepath"

	"example.com/parley/cmd/parley/internal/gate"
	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/runner"
)

type profileCmd struct {
	plan.Profile
	Metrics metrics.Flags `embed:"" group:"Output"`
}

func (*profileCmd) Help() string {
	return `Examples:

  parley profile --simulate --session-concurrency 5 --session-turns-mean 3 --osl 50
  parley profile --url localhost:8000 --num-sessions 200 --session-concurrency 50 \
      --session-turns-mean 4 --session-turn-delay-mean 5000 --isl 200 --osl 100
  parley profile --input-file examples/inputs.jsonl --session-concurrency 2 --session-delay-ratio 0.5`
}

func (c *profileCmd) Run(call *invocation) error {
	call.keepInput(c.Repeats)
	cfg, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	if cfg.Predict != nil && c.Metrics != (metrics.Flags{}) {
		return usagef("--predict runs in virtual time, so it has no live metrics; drop --metrics-port and --metrics-host")
	}
	var stop func()
	if cfg.Metrics, stop, err = c.Metrics.Serve(call.stderr); err != nil {
		return usageError{err}
	}
	defer stop()
	return runProfile(call, &c.Profile, cfg)
}

// runProfile plays the run that was planned from spec, and applies its gate.
func runProfile(call *invocation, spec *plan.Profile, cfg runner.Config) error {
	if spec.Repeats > 1 {
		return runRepeats(call, spec, cfg)
	}
	call.graceful.Store(true)
	result, err := runner.Run(call.ctx, cfg, call.stderr)
	if result == nil {
		return err
	}
	if err = errors.Join(err, printSummary(call, result.Dir, result.Summary, spec.Output.JSON)); err != nil {
		return err
	}
	if cfg.Load.Shard.Count > 1 {
		call.notef("Once all shards have ended, merge them with: parley report %s", filepath.Dir(result.Dir))
	}
	if err = gate.Check(result.Summary); err == nil && spec.Attainment.Given {
		call.note(gate.Verdict(result.Summary))
	}
	return err
}

type configCmd struct{ plan.ConfigFile }

func (*configCmd) Help() string {
	return `Examples:

  parley config -f examples/genai_perf_config.yaml
  parley config -f examples/genai_perf_config.yaml --override-config --simulate --num-sessions 4`
}

func (c *configCmd) Run(call *invocation) error {
	if err := c.Apply(len(call.passed)); err != nil {
		return c.Locate(err)
	}
	call.keepInput(c.Repeats)
	cfg, err := c.Plan(call.env())
	if err == nil {
		err = runProfile(call, &c.Profile, cfg)
	}
	return c.Locate(err)
}
