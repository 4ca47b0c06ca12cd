package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/capacity"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/session"
)

// Capacity is the spec of the capacity command.
type Capacity struct {
	Attainment     string        `study:"" group:"Search" default:"95%" help:"The share of turns that must meet every limit of --goodput, as 95% or 0.95."`
	MaxConcurrency int           `study:"" group:"Search" default:"4096" help:"The most sessions to try. The search starts at --session-concurrency, or 16."`
	StepDuration   time.Duration `study:"" group:"Search" default:"60s" help:"How long a step measures, after its warm-up; longer if it needs that for 100 turns or one think time."`
	Spec
	unsharded
}

const firstStepSessions = 16

// Plan returns the search.
func (c Capacity) Plan(env Env) (cfg capacity.Config, err error) {
	p := newPlanner(env, &c)
	if err := c.check(p); err != nil {
		return cfg, err
	}
	if cfg.Attainment, err = parseAttainment(c.Attainment); err != nil {
		return cfg, err
	}
	cfg.Top, cfg.StepDuration = c.MaxConcurrency, c.StepDuration
	cfg.Start = cmp.Or(c.concurrency(), min(firstStepSessions, cfg.Top))
	cfg.Describe = func(run *runner.Config) error { return c.describeStep(p, run) }
	// With these two, sessions never run out, and a trace gives up its own clock.
	c.Load.Concurrency.Value, c.Load.Duration = cfg.Start, c.Load.Warmup+c.StepDuration
	cfg.Run, err = c.plan(p, session.Shard{})
	return cfg, err
}

// notInCapacity are the flags of profile that the search sets itself.
var notInCapacity = []refusal{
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

type refusal struct{ flag, why string }

// AppliesToCapacity reports whether capacity takes one of profile's flags.
func AppliesToCapacity(flag *kong.Flag) bool {
	return !slices.ContainsFunc(notInCapacity, func(r refusal) bool { return r.flag == flag.Name })
}

func (c *Capacity) check(p *planner) error {
	for _, refused := range notInCapacity {
		if p.given(refused.flag) {
			return usagef("--%s does not go with capacity, %s", refused.flag, refused.why)
		}
	}
	if err := p.aboveZero("session-concurrency", "concurrency", "max-concurrency", "step-duration"); err != nil {
		return err
	}
	switch start := c.concurrency(); {
	case len(c.Goodput.Limits) == 0:
		return usagef("capacity needs the limits to hold; give them as in --goodput time_to_first_token:500 inter_token_latency:50")
	case start > c.MaxConcurrency:
		return usagef("%s %d, where the search starts, is above --max-concurrency %d; change one of them",
			pacingFlag(p), start, c.MaxConcurrency)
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
func (c *Capacity) describeStep(p *planner, run *runner.Config) (err error) {
	load := run.Load
	c.Load.Concurrency.Value, c.Load.Duration, c.Load.Warmup = load.Concurrency, load.Duration, load.Warmup
	if c.Requests.Concurrency.Given {
		c.Requests.Concurrency.Value = load.Concurrency
	}
	command := slices.DeleteFunc(slices.Clone(run.About.Command), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--session-concurrency", "--concurrency", "--warmup-duration"}, name)
	})
	run.About.Command = append(command, fmt.Sprintf("--session-concurrency=%d", load.Concurrency),
		"--duration="+load.Duration.String(), "--warmup-duration="+load.Warmup.String())
	run.About.Settings, err = p.settings()
	return err
}
