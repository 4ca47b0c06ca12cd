package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/capacity"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
)

type capacityCmd struct {
	Attainment     string        `study:"" group:"Search" default:"95%" help:"The share of turns that must meet every limit of --goodput, as 95% or 0.95."`
	MaxConcurrency int           `study:"" group:"Search" default:"4096" help:"The most sessions to try. The search starts at --session-concurrency, or 16."`
	StepDuration   time.Duration `study:"" group:"Search" default:"60s" help:"How long a step measures, after its warm-up; longer if it needs that for 100 turns or one think time."`
	runFlags
	unsharded
}

const firstStepSessions = 16

func (*capacityCmd) Help() string {
	return `Examples:

  parley capacity --url localhost:8000 --preset chat --goodput time_to_first_token:500 inter_token_latency:50
  parley capacity --simulate --sim-max-batch 24 --isl 20 --osl 10 --step-duration 1s --goodput time_to_first_token:80`
}

func (c *capacityCmd) Run(call *invocation) error {
	search, err := c.search(call)
	if err != nil {
		return err
	}
	call.windsDown.Store(true)
	result, err := capacity.Find(call.ctx, study.New(c.Output.ArtifactDir, "capacity", call.stderr), search)
	switch {
	case result == nil:
		return err
	case c.Output.JSON:
		return errors.Join(err, render.JSON(call.stdout, result))
	}
	return errors.Join(err, result.Terminal(call.stdout))
}

// search checks the flags, and returns the search that they describe.
func (c *capacityCmd) search(call *invocation) (cfg capacity.Config, err error) {
	if err := c.check(call); err != nil {
		return cfg, err
	}
	if cfg.Attainment, err = parseAttainment(c.Attainment); err != nil {
		return cfg, err
	}
	cfg.Top, cfg.StepDuration = c.MaxConcurrency, c.StepDuration
	cfg.Start = cmp.Or(c.Load.Concurrency, c.Requests.Concurrency, min(firstStepSessions, cfg.Top))
	cfg.Describe = func(run *runner.Config) error { return c.describeStep(call, run) }
	// With these two, sessions never run out, and a trace gives up its own clock.
	c.Load.Concurrency, c.Load.Duration = cfg.Start, c.Load.Warmup+c.StepDuration
	cfg.Run, err = c.config(call)
	return cfg, err
}

// notInCapacity are the flags of profile that the search sets itself.
var notInCapacity = []struct{ flag, why string }{
	{"session-rate", "which searches over --session-concurrency; drop it"},
	{"request-rate", "which searches over --concurrency; drop it"},
	{"fixed-schedule", "which replaces a file's clock; drop it"},
	{"timestamps", "which replaces a file's clock; drop it"},
	{"request-count", "where requests go on for --step-duration; drop it"},
	{"measurement-interval", "where --step-duration sets the length of each step; use that"},
	{"warmup-request-count", "which warms up each step itself; for longer, use --warmup-duration"},
	{"duration", "where --step-duration sets the length of each step; use that"},
	{"num-sessions", "where sessions go on for --step-duration; drop it"},
	{"ramp-up", "which spreads the start of each step itself; to let the server settle for longer, use --warmup-duration"},
	{"speedup", "which replaces a file's clock; to scale think times, use --session-delay-ratio"},
	{"max-error-rate", "where a failed turn counts against --attainment; use that"},
}

// BeforeReset keeps the flags that are refused here out of the help.
func (*capacityCmd) BeforeReset(parsed *kong.Context) error { //nolint:unparam // kong needs a hook to return an error
	for _, flag := range parsed.Flags() {
		for _, refused := range notInCapacity {
			flag.Hidden = flag.Hidden || flag.Name == refused.flag
		}
	}
	return nil
}

func (c *capacityCmd) check(call *invocation) error {
	for _, refused := range notInCapacity {
		if call.given(refused.flag) {
			return usagef("--%s does not go with capacity, %s", refused.flag, refused.why)
		}
	}
	if err := call.aboveZero("session-concurrency", "concurrency", "max-concurrency", "step-duration"); err != nil {
		return err
	}
	switch start := cmp.Or(c.Load.Concurrency, c.Requests.Concurrency); {
	case !call.given("goodput"):
		return usagef("capacity needs the limits to hold; give them as in --goodput time_to_first_token:500 inter_token_latency:50")
	case start > c.MaxConcurrency:
		return usagef("%s %d, where the search starts, is above --max-concurrency %d; change one of them",
			pacingFlag(call), start, c.MaxConcurrency)
	}
	return nil
}

// parseAttainment reads 95%, 95 or 0.95.
func parseAttainment(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if err == nil && (isPercent || share > 1) {
		share, err = strconv.ParseFloat(number+"e-2", 64) // a division would put 99.9% just above 999 of 1,000
	}
	if err != nil || !(share > 0 && share <= 1) {
		return 0, usagef("--attainment %q is not a share above 0 and up to 100%%; write it as 95%% or 0.95", text)
	}
	return share, nil
}

// describeStep saves the settings of a step, and the nearest profile command.
func (c *capacityCmd) describeStep(call *invocation, run *runner.Config) (err error) {
	load := run.Load
	c.Load.Concurrency, c.Load.Duration, c.Load.Warmup = load.Concurrency, load.Duration, load.Warmup
	if call.given("concurrency") {
		c.Requests.Concurrency = load.Concurrency
	}
	command := slices.DeleteFunc(slices.Clone(run.About.Command), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--session-concurrency", "--concurrency", "--warmup-duration"}, name)
	})
	run.About.Command = append(command, fmt.Sprintf("--session-concurrency=%d", load.Concurrency),
		"--duration="+load.Duration.String(), "--warmup-duration="+load.Warmup.String())
	run.About.Settings, err = call.settings()
	return err
}
