package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/dataset"
	"example.com/parley/internal/ceiling"
	"example.com/parley/synth"
)

// synthFlags shape synthetic sessions, and fill in what a file leaves unset.
type synthFlags struct {
	Preset       cli.Optional[string]  `placeholder:"NAME" help:"Users as measured in public traces: chat, rag, agent or agent-team. It replaces the defaults below, and any flag overrides its part."`
	Distribution cli.Optional[string]  `placeholder:"FAMILY" help:"The family of turns, think times and lengths: normal, lognormal or exponential. Default: normal, or the preset's."`
	NumSessions  cli.Optional[int]     `aliases:"conversation-num,num-conversations" placeholder:"N" help:"Sessions in all. Default: twice the concurrency and at least 10. An input file plays once by default, and starts over if it has fewer."`
	TurnsMean    cli.Optional[float64] `name:"session-turns-mean" aliases:"conversation-turn-mean" default:"1" help:"Turns in a session."`
	TurnsStddev  cli.Optional[float64] `name:"session-turns-stddev" aliases:"conversation-turn-stddev" default:"0" help:"Their standard deviation."`
	DelayMean    cli.Optional[float64] `name:"session-turn-delay-mean" aliases:"conversation-turn-delay-mean" default:"0" unit:"ms" help:"Think time between turns, in milliseconds or with a unit (20s)."`
	DelayStddev  cli.Optional[float64] `name:"session-turn-delay-stddev" aliases:"conversation-turn-delay-stddev" default:"0" unit:"ms" help:"Its standard deviation, in milliseconds or with a unit."`
	InputMean    cli.Optional[float64] `name:"synthetic-input-tokens-mean" aliases:"isl" default:"550" help:"New input tokens in a turn (also --isl)."`
	InputStddev  cli.Optional[float64] `name:"synthetic-input-tokens-stddev" aliases:"isl-stddev" default:"0" help:"Their standard deviation."`
	OutputMean   cli.Optional[float64] `name:"output-tokens-mean" aliases:"osl" placeholder:"N" help:"Output tokens in a turn (also --osl). Default: no limit."`
	OutputStddev cli.Optional[float64] `name:"output-tokens-stddev" aliases:"osl-stddev" default:"0" help:"Their standard deviation."`
	Prefixes     cli.Optional[int]     `name:"num-prefix-prompts" default:"0" help:"Size of the pool of shared prefixes; each session opens with one of them."`
	PrefixTokens cli.Optional[int]     `name:"prefix-prompt-length" default:"100" help:"Tokens in a prefix, on top of the input length."`
	PrefixRole   string                `enum:"user,system" default:"user" help:"A prefix opens the first user message (user) or is a system message (system)."`
	SubAgents    subAgentFlags         `embed:""`
	RandomSeed   uint64                `default:"0" help:"Fixes session ids, turn counts, lengths and delays."`

	Pictures pictureFlags `embed:""`
}

// spec returns the synthetic workload for a run at the given concurrency. It puts a preset's values
// in the flags that were not given, so that the saved settings say what was run.
func (f *synthFlags) spec(p *planner, concurrency int, maxDelay cli.Optional[time.Duration]) (synth.Spec, error) {
	var spec synth.Spec
	if f.Preset.Given {
		var known bool
		if spec, known = synth.Preset(f.Preset.Value); !known {
			return spec, usagef("--preset %q is unknown; give chat, rag, agent or agent-team", f.Preset.Value)
		}
		spec.MaxThink = cmp.Or(maxDelay.Value, spec.MaxThink)
		if !f.Prefixes.Given {
			f.Prefixes.Value = spec.Prefixes
		}
		if !f.PrefixTokens.Given {
			f.PrefixTokens.Value = spec.PrefixTokens
		}
	}
	if err := f.setDists(p, &spec); err != nil {
		return spec, err
	}
	if f.Preset.Given && maxDelay.Given && maxDelay.Value == 0 {
		spec.Think, spec.MaxThink = synth.Dist{}, 0 // to Spec, a cap of 0 is no cap
	}
	spec.Seed, spec.Sessions = f.RandomSeed, f.NumSessions.Value
	spec.Prefixes, spec.PrefixTokens, spec.PrefixRole = f.Prefixes.Value, f.PrefixTokens.Value, f.PrefixRole
	if !f.NumSessions.Given {
		spec.Sessions = defaultSessions(concurrency)
	}
	switch {
	case spec.Sessions == 0:
		return spec, usagef("--num-sessions is 0, so there is nothing to run; give at least 1, or leave it out")
	case f.TurnsMean.Value < 1:
		return spec, usagef("--session-turns-mean must be at least 1")
	case f.PrefixTokens.Value > ceiling.Tokens:
		return spec, usagef("--prefix-prompt-length %d is above the limit of %.0f; lower it", f.PrefixTokens.Value, ceiling.Tokens)
	case f.OutputStddev.Value > 0 && f.OutputMean.Value == 0:
		return spec, usagef("--output-tokens-stddev needs --output-tokens-mean")
	}
	err := finishSubAgents(p, &spec)
	return spec, err
}

func defaultSessions(concurrency int) int { return max(10, 2*concurrency) }

// quantity is one drawn part of a workload, and its flags NAME-mean and NAME-stddev.
type quantity struct {
	name         string
	mean, stddev *cli.Optional[float64]
	dist         *synth.Dist // a preset's, or zero
	limit        float64
}

func (f *synthFlags) setDists(p *planner, spec *synth.Spec) error {
	family := synth.Family(f.Distribution.Value)
	if f.Distribution.Given && !slices.Contains([]synth.Family{synth.Normal, synth.LogNormal, synth.Exponential}, family) {
		return usagef("--distribution %q is unknown; give normal, lognormal or exponential", family)
	}
	quantities := []quantity{
		{"session-turns", &f.TurnsMean, &f.TurnsStddev, &spec.Turns, ceiling.Turns},
		{"session-turn-delay", &f.DelayMean, &f.DelayStddev, &spec.Think, ceiling.ThinkMs},
		{"synthetic-input-tokens", &f.InputMean, &f.InputStddev, &spec.Input, ceiling.Tokens},
		{"output-tokens", &f.OutputMean, &f.OutputStddev, &spec.Output, ceiling.Tokens},
	}
	ofSubAgents, err := f.SubAgents.quantities(p, &spec.SubAgents)
	if err != nil {
		return err
	}
	quantities = append(quantities, ofSubAgents...)
	for _, q := range quantities {
		if err := q.set(p, family); err != nil {
			return err
		}
	}
	if family == synth.LogNormal && !f.Preset.Given {
		return checkSpread(p, quantities)
	}
	return nil
}

// set applies the flags to q.dist. An empty family keeps the one that it has.
func (q quantity) set(p *planner, family synth.Family) error {
	preset, ownStddev := *q.dist, q.stddev.Given
	if preset.Mean > 0 && !q.mean.Given {
		q.mean.Value = preset.Mean
	}
	if preset.Mean > 0 && !ownStddev {
		q.stddev.Value = preset.Stddev * (q.mean.Value / preset.Mean) // the same shape at any mean
	}
	family = cmp.Or(family, preset.Family)
	switch {
	case family == synth.Exponential && !ownStddev:
		q.stddev.Value = q.mean.Value
	case family == synth.Exponential && q.stddev.Value == 0:
		family = synth.Normal // a constant
	case family == synth.Exponential:
		return usagef("--%s-stddev cannot apply: that quantity is exponential, so its mean sets its spread; "+
			"drop it, or give --distribution lognormal or normal", q.name)
	case family == synth.LogNormal && q.mean.Value == 0 && q.stddev.Value > 0:
		return usagef("--%s-stddev needs a --%[1]s-mean above 0, as that quantity is log-normal", q.name)
	}
	*q.dist = synth.Dist{Mean: q.mean.Value, Stddev: q.stddev.Value, Family: family}
	return q.checkLimit(p)
}

// checkLimit keeps draws from being clamped in silence. A long tail may always pass the ceiling, so a rare draw only gets a warning.
func (q quantity) checkLimit(p *planner) error {
	switch chance := chanceAbove(*q.dist, q.limit); {
	case q.mean.Value > q.limit:
		return usagef("--%s-mean %.0f is above the limit of %.0f; lower it", q.name, q.mean.Value, q.limit)
	case q.stddev.Value > q.limit || chance > 1e-4:
		return usagef("--%s-mean %.0f with a standard deviation of %.0f would draw values above the limit of %.0f; lower either",
			q.name, q.mean.Value, q.stddev.Value, q.limit)
	case chance > 1e-9:
		p.notef("Warning: about one draw in %.0f of --%s-mean is above the limit of %.0f, and is cut to it.", 1/chance, q.name, q.limit)
	}
	return nil
}

// chanceAbove is the chance that a draw from d is above x.
func chanceAbove(d synth.Dist, x float64) float64 {
	z := (x - d.Mean) / d.Stddev
	switch {
	case d.Stddev == 0:
		return 0
	case d.Family == synth.Exponential:
		return math.Exp(-x / d.Mean)
	case d.Family == synth.LogNormal:
		variance := math.Log1p(math.Pow(d.Stddev/d.Mean, 2)) // of the logarithm
		z = (math.Log(x/d.Mean) + variance/2) / math.Sqrt(variance)
	}
	return math.Erfc(z/math.Sqrt2) / 2
}

// checkSpread keeps a log-normal with no standard deviation from being a constant in silence.
func checkSpread(p *planner, quantities []quantity) error {
	if !slices.ContainsFunc(quantities, func(q quantity) bool { return q.stddev.Given }) {
		return usagef("--distribution lognormal would draw only constants; give a standard deviation, " +
			"such as --synthetic-input-tokens-stddev, or a --preset")
	}
	for _, q := range quantities {
		if q.mean.Given && !q.stddev.Given {
			p.notef("--%s-mean stays constant: --distribution lognormal needs --%[1]s-stddev to vary it.", q.name)
		}
	}
	return nil
}

// Synth is the spec of the synth command.
type Synth struct {
	givenFlags
	Sessions    synthFlags                  `embed:"" group:"Sessions"`
	Concurrency int                         `name:"session-concurrency" placeholder:"N" group:"Sessions" help:"Only sets the default of --num-sessions, as in profile."`
	MaxDelay    cli.Optional[time.Duration] `placeholder:"DURATION" group:"Sessions" help:"Caps the think times of a preset, such as 30s. Default: 10m."`
}

// Plan returns the sessions to write.
func (s Synth) Plan(env Env) (dataset.Source, error) {
	if s.MaxDelay.Given && !s.Sessions.Preset.Given {
		return nil, usagef("--max-delay changes the cap of a --preset; without one, give --max-delay to the profile that replays the file")
	}
	p := newPlanner(env, &s)
	spec, err := s.Sessions.spec(p, s.Concurrency, s.MaxDelay)
	if err != nil {
		return nil, err
	}
	noteUnusedSynthFlags(p, spec)
	pictures, err := s.Sessions.Pictures.spec(p, spec.Seed)
	return synth.WithPictures(synth.New(spec), pictures), err
}
