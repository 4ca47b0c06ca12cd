package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/compare"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/session"
)

// Compare is the spec of the compare command.
type Compare struct {
	Dirs        []string  `arg:"" optional:"" name:"dir" help:"Saved runs to compare with the first: run folders, or the folders of a study or its scenarios."`
	Vary        []string  `study:"" group:"Comparison" sep:"none" redact:"all" placeholder:"FLAG=A,B" help:"Run a scenario for each value of a profile flag; the first is the baseline. Repeat it for every combination."`
	Repeats     int       `study:"" group:"Comparison" default:"1" help:"Runs of each scenario, in rotating order. With more than one, the intervals cover run-to-run spread. With --predict, each has the next seed."`
	Judge       judgeList `study:"" group:"Comparison" placeholder:"METRIC:STAT ..." help:"The figures that get verdicts besides the failure rate, as in ttft:p95 latency:p50. Statistics: avg, p50, p90, p95 and p99. Default: the p50 and p90 of each timing."`
	MinChange   string    `study:"" group:"Comparison" default:"2%" help:"The least change that counts as better or worse, as 2% or 0.02."`
	FailIfWorse bool      `study:"" group:"Comparison" help:"Exit with 1 if any verdict is worse, or if a timing was not measured, as when a run was cut short. With --judge, also if the workloads differ or a chosen figure has too few turns."`
	NoIsolate   bool      `study:"" group:"Comparison" help:"Send the same text in every run, so that one may hit the cache of another."`
	Spec
	unsharded
}

// judgeList takes several values, but leaves the folders that follow them.
type judgeList []string

var figureLike = regexp.MustCompile(`^\w+:\w+$`)

func (l *judgeList) Decode(ctx *kong.DecodeContext) error {
	for more := true; more; more = figureLike.MatchString(ctx.Scan.Peek().String()) {
		var value string
		if err := ctx.Scan.PopValueInto("metric:statistic", &value); err != nil {
			return err
		}
		words := strings.Fields(strings.ReplaceAll(value, ",", " "))
		if len(words) == 0 {
			return errors.New("its value is missing; give one such as ttft:p95")
		}
		*l = append(*l, words...)
	}
	return nil
}

// Rules returns --judge, and --min-change as a share.
func (c *Compare) Rules() (compare.Rules, error) {
	figures, err := compare.ParseFigures(c.Judge)
	if err != nil {
		return compare.Rules{}, usagef("--judge %w", err)
	}
	number, percent := strings.CutSuffix(c.MinChange, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share < 1) {
		return compare.Rules{}, usagef("--min-change %q is not a share below 100%%; write it as 5%% or 0.05", c.MinChange)
	}
	return compare.Rules{MinChange: share, Judge: figures, Gate: c.FailIfWorse}, nil
}

// Saved reads the runs that the arguments name.
func (c *Compare) Saved() ([]compare.Group, error) {
	forSaved := []string{"judge", "min-change", "fail-if-worse", "json", "artifact-dir", "max-error-rate"}
	for _, flag := range flagsOf(c) {
		if c.given(flag.Name) && !slices.Contains(forSaved, flag.Name) {
			return nil, usagef("--%s is for new runs, but a bare argument names a saved one; drop one of them. "+
				"Values to vary take commas and no spaces, as in --vary session-delay-ratio=0.5,1,2", flag.Name)
		}
	}
	groups, err := compare.Read(c.Dirs)
	switch {
	case err != nil:
		return nil, inputError{err}
	case len(groups) < 2:
		return nil, usagef("%s holds one scenario; name another folder to compare it with", c.Dirs[0])
	}
	return groups, nil
}

// Plan returns the run of each scenario.
func (c Compare) Plan(env Env) ([]compare.Plan, error) {
	p := newPlanner(env, &c)
	if err := cmp.Or(p.checkInertFlags(), p.aboveZero("repeats")); err != nil {
		return nil, err
	}
	scenarios, err := c.scenarios(p)
	if err != nil {
		return nil, err
	}
	if err := sameSessions(env, scenarios); err != nil {
		return nil, err
	}
	var plans []compare.Plan
	variesRatio := scenarios[0].spec.Load.DelayRatio.Given && !c.Load.DelayRatio.Given
	needsDelays := variesRatio
	for _, s := range scenarios {
		cfg, err := s.spec.planScenario(env, variesRatio)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		needsDelays = needsDelays && !measure(p, cmp.Or(cfg.Sample, cfg.Source)).Thinks
		plan := compare.Plan{Name: s.name, Config: cfg}
		if cfg.Predict != nil {
			plan.Reseed = func(round int) (runner.Config, error) {
				spec, seed := s.spec, s.spec.Workload.Synth.RandomSeed+uint64(round)
				if err := Set(&spec, "random-seed", strconv.FormatUint(seed, 10)); err != nil {
					return runner.Config{}, err
				}
				return spec.planScenario(env, variesRatio)
			}
		}
		plans = append(plans, plan)
	}
	if needsDelays {
		return nil, usagef("--vary session-delay-ratio would change nothing: the workload has no delays. Give --session-turns-mean " +
			"above 1 and --session-turn-delay-mean, or a file with delays; for a file's timestamps, vary speedup, " +
			"or scale the gaps within its sessions with --timestamps first")
	}
	return plans, nil
}

// planScenario plans one run. A varied delay ratio implies --timestamps first, since later timestamps would override it.
func (c Compare) planScenario(env Env, variesRatio bool) (runner.Config, error) {
	p, timestamps := newPlanner(env, &c), c.Load.Timestamps
	if !variesRatio || timestamps.Given {
		return c.plan(p, session.Shard{})
	}
	c.Load.Timestamps.Value = firstTimestamps
	cfg, err := c.plan(p, session.Shard{})
	switch {
	case err != nil:
	case cfg.About.Load.Timestamps == firstTimestamps:
		p.Note("Varying --session-delay-ratio implies --timestamps first: sessions start on the file's clock, " +
			"and later turns follow their think times.")
		cfg.About.Command = append(cfg.About.Command, "--timestamps="+firstTimestamps)
	default: // The run follows no timestamps.
		c.Load.Timestamps = timestamps
		cfg.About.Settings, err = p.settings()
	}
	return cfg, err
}
