package plan

import (
	"cmp"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/internal/ceiling"
	"example.com/parley/synth"
)

// subAgentFlags make synthetic sessions into tasks.
type subAgentFlags struct {
	Probability cli.Optional[float64] `name:"spawn-probability" placeholder:"P" help:"The chance, from 0 to 1, that a turn spawns sub-agents, which the next turn awaits. Default: 0."`
	CountMean   cli.Optional[float64] `name:"sub-agents-mean" placeholder:"N" help:"Sub-agents that such a turn spawns. Default: 1."`
	CountStddev cli.Optional[float64] `name:"sub-agents-stddev" placeholder:"N" help:"Their standard deviation. Default: 0."`
	TurnsMean   cli.Optional[float64] `name:"sub-agent-turns-mean" placeholder:"N" help:"Turns that a sub-agent takes. Default: 1."`
	TurnsStddev cli.Optional[float64] `name:"sub-agent-turns-stddev" placeholder:"N" help:"Their standard deviation. Default: 0."`
}

var subAgentSizeFlags = []string{"sub-agents-mean", "sub-agents-stddev", "sub-agent-turns-mean", "sub-agent-turns-stddev"}

// quantities applies --spawn-probability to sub, which is a preset's or zero, and returns what is then to be drawn.
func (f *subAgentFlags) quantities(p *planner, sub *synth.SubAgents) ([]quantity, error) {
	if !f.Probability.Given {
		f.Probability.Value = sub.Probability
	}
	switch sub.Probability = f.Probability.Value; {
	case sub.Probability > 1:
		return nil, usagef("--spawn-probability is a share from 0 to 1; write 5%% as 0.05")
	case sub.Probability == 0:
		p.noteUnused("no turn spawns without a --spawn-probability above 0", subAgentSizeFlags...)
		return nil, nil
	case f.CountMean.Given && f.CountMean.Value < 1 || f.TurnsMean.Given && f.TurnsMean.Value < 1:
		return nil, usagef("--sub-agents-mean and --sub-agent-turns-mean must be at least 1; for no sub-agents, give --spawn-probability 0")
	}
	f.CountMean.Value, f.TurnsMean.Value = cmp.Or(f.CountMean.Value, 1), cmp.Or(f.TurnsMean.Value, 1)
	return []quantity{
		{"sub-agents", &f.CountMean, &f.CountStddev, &sub.Count, ceiling.SubAgents},
		{"sub-agent-turns", &f.TurnsMean, &f.TurnsStddev, &sub.Turns, ceiling.Turns},
	}, nil
}

// finishSubAgents lets the flags for lengths and think times override a preset's sub-agents too, and checks a task's size.
func finishSubAgents(p *planner, spec *synth.Spec) error {
	sub := &spec.SubAgents
	if p.firstGiven("synthetic-input-tokens-mean", "synthetic-input-tokens-stddev", "distribution") != "" {
		sub.Input = synth.Dist{}
	}
	if p.firstGiven("session-turn-delay-mean", "session-turn-delay-stddev", "distribution") != "" || spec.Think.Mean == 0 {
		sub.Think = synth.Dist{}
	}
	if p.given("prefix-prompt-length") {
		sub.PrefixTokens = 0
	}
	if turns := spec.Turns.Mean * sub.Probability * sub.Count.Mean * sub.Turns.Mean; turns > ceiling.Turns {
		return usagef("the sub-agents of a task would take about %.0f turns, above the limit of %.0f; "+
			"lower --spawn-probability, --sub-agents-mean or --sub-agent-turns-mean", turns, ceiling.Turns)
	}
	return nil
}
