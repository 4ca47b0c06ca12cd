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
	"example.com/parley/internal/engine"
	"example.com/parley/session"
)

// Capacity is the spec of the capacity command.
type Capacity struct {
	Find           string        `study:"" group:"Search" default:"concurrency" enum:"concurrency,rate,replicas" placeholder:"concurrency|rate|replicas" help:"What to find: the most sessions at once, the highest --session-rate, or with --predict the fewest replicas for the load that you give. Default: concurrency."`
	Attainment     string        `study:"" group:"Search" default:"95%" help:"The share of turns that must meet every limit of --goodput, as 95% or 0.95."`
	MaxConcurrency int           `study:"" group:"Search" default:"4096" help:"The most sessions to try at once; a prediction tries up to 16,384 for each replica unless you give this. The search starts at --session-concurrency or --session-rate, or with 16 sessions."`
	StepDuration   time.Duration `study:"" group:"Search" default:"60s" help:"How long a step measures, after its warm-up; longer if it needs that for 100 turns or one think time."`
	Spec
	unsharded
}

// predictedTop is the default of --max-concurrency for each replica of a prediction.
const predictedTop = 16384

// Plan returns the search.
func (c Capacity) Plan(env Env) (cfg capacity.Config, err error) {
	p := newPlanner(env, &c)
	cfg.Find = map[string]capacity.Quantity{"rate": capacity.Rate, "replicas": capacity.Replicas}[c.Find]
	cfg.Start = capacity.Point{Sessions: c.concurrency(), Rate: c.Load.Rate}
	cfg.Top, cfg.StepDuration = c.MaxConcurrency, c.StepDuration
	if cfg.Predicted = p.given("predict"); cfg.Predicted {
		routing := engine.Routing(c.Fleet.Routing)
		cfg.KeepsCaches = routing == engine.Sticky || routing == engine.CacheAware
		cfg.Start.Replicas = c.Fleet.Replicas
		if !p.given("max-concurrency") {
			cfg.Top = predictedTop * min(max(c.Fleet.Replicas, 1), maxReplicas)
		}
	}
	if err := c.check(p, cfg); err != nil {
		return cfg, err
	}
	if cfg.Attainment, err = parseAttainment(c.Attainment); err != nil {
		return cfg, err
	}
	cfg.Describe = func(run *runner.Config, at capacity.Point) error { return c.describeStep(p, run, at) }
	isTrace := cfg.Find == capacity.Replicas && cfg.Start.Sessions == 0 && cfg.Start.Rate == 0
	if !isTrace {
		// With a load and a duration, sessions never run out, and a trace gives up its own clock.
		c.Load.Duration = c.Load.Warmup + c.StepDuration
		if cfg.Find == capacity.Rate || cfg.Start.Rate > 0 {
			c.Load.Rate = cmp.Or(cfg.Start.Rate, 1)
		} else {
			c.Load.Concurrency.Value = cmp.Or(cfg.Start.Sessions, 1)
		}
	}
	if cfg.Run, err = c.plan(p, session.Shard{}); err != nil || !isTrace {
		return cfg, err
	}
	if cfg.Run.About.Load.Timestamps == "" {
		return cfg, usagef("--find replicas needs the load to serve; give --session-concurrency, --session-rate, or an --input-file with timestamps")
	}
	p.noteUnused("each step plays the whole trace", "step-duration")
	cfg.Start.Speedup = c.Load.Speedup.Value
	return cfg, nil
}

// notInCapacity are the flags of profile that every search sets itself.
var notInCapacity = []refusal{
	{"request-rate", "which spaces no requests evenly; drop it, or use --find rate"},
	{"fixed-schedule", "which chooses the clock itself; drop it"},
	{"request-count", "where requests go on for --step-duration; drop it"},
	{"measurement-interval", "where --step-duration sets the length of each step; use that"},
	{"warmup-request-count", "which warms up each step itself; for longer, use --warmup-duration"},
	{"duration", "where --step-duration sets the length of each step; use that"},
	{"num-sessions", "where sessions go on for --step-duration; drop it"},
	{"ramp-up", "which spreads the start of each step itself; to let the server settle for longer, use --warmup-duration"},
	{"max-error-rate", "where a failed turn counts against --attainment; use that"},
	{"max-failures", "where a failed turn counts against --attainment; use that"},
}

// notInSearch are the flags that only some searches refuse.
var notInSearch = map[capacity.Quantity][]refusal{
	capacity.Concurrency: {
		{"session-rate", "which searches over --session-concurrency; drop it, or add --find rate"}, noTimestamps, noSpeedup,
	},
	capacity.Rate: {
		{"session-concurrency", "which under --find rate caps no sessions; drop it, and start the search with --session-rate"},
		{"concurrency", "which under --find rate caps no sessions; drop it, and start the search with --session-rate"}, noTimestamps, noSpeedup,
	},
	capacity.Replicas: {{"max-concurrency", "which under --find replicas plays the load that you give; drop it"}},
}

var (
	noTimestamps = refusal{"timestamps", "which replaces a file's clock; drop it"}
	noSpeedup    = refusal{"speedup", "which replaces a file's clock; to scale think times, use --session-delay-ratio"}
)

type refusal struct{ flag, why string }

// AppliesToCapacity reports whether capacity takes one of profile's flags.
func AppliesToCapacity(flag *kong.Flag) bool {
	return !slices.ContainsFunc(notInCapacity, func(r refusal) bool { return r.flag == flag.Name })
}

func (c *Capacity) check(p *planner, cfg capacity.Config) error {
	for _, refused := range slices.Concat(notInCapacity, notInSearch[cfg.Find]) {
		if p.given(refused.flag) {
			return usagef("--%s does not go with capacity, %s", refused.flag, refused.why)
		}
	}
	if err := p.aboveZero("session-concurrency", "concurrency", "session-rate", "max-concurrency", "step-duration"); err != nil {
		return err
	}
	switch start := cfg.Start; {
	case len(c.Goodput.Limits) == 0:
		return usagef("capacity needs the limits to hold; give them as in --goodput time_to_first_token:500 inter_token_latency:50")
	case cfg.Find == capacity.Replicas && !cfg.Predicted:
		return usagef("--find replicas needs a prediction, since Parley cannot start replicas; give --predict with a profile from parley fit")
	case start.Sessions > 0 && start.Rate > 0:
		return usagef("--find replicas sizes a fleet for one load; drop %s or --session-rate", pacingFlag(p))
	case cfg.Find == capacity.Concurrency && start.Sessions > cfg.Top:
		return usagef("%s %d, where the search starts, is above --max-concurrency %d; change one of them",
			pacingFlag(p), start.Sessions, cfg.Top)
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
func (c *Capacity) describeStep(p *planner, run *runner.Config, at capacity.Point) (err error) {
	command := slices.Clone(run.About.Command)
	set := func(flag, value string) {
		command = slices.DeleteFunc(command, func(arg string) bool { return strings.HasPrefix(arg, flag+"=") })
		if value != "" {
			command = append(command, flag+"="+value)
		}
	}
	c.Load.Concurrency.Value, c.Load.Rate, c.Load.Duration, c.Load.Warmup = at.Sessions, at.Rate, run.Load.Duration, run.Load.Warmup
	if c.Requests.Concurrency.Given {
		c.Requests.Concurrency.Value = at.Sessions
	}
	switch {
	case at.Sessions > 0:
		set("--concurrency", "")
		set("--session-concurrency", strconv.Itoa(at.Sessions))
	case at.Rate > 0:
		set("--session-rate", fmt.Sprint(at.Rate))
	default:
		c.Load.Speedup.Value = at.Speedup
		set("--speedup", fmt.Sprint(at.Speedup))
	}
	if run.Load.Duration > 0 {
		set("--duration", run.Load.Duration.String())
		set("--warmup-duration", run.Load.Warmup.String())
	}
	if run.Predict != nil {
		fleet := *run.Predict
		fleet.Replicas, c.Fleet.Replicas, run.Predict = at.Replicas, at.Replicas, &fleet
		set("--replicas", strconv.Itoa(at.Replicas))
	}
	run.About.Command = command
	run.About.Settings, err = p.settings()
	return err
}
