package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"example.com/parley/cmd/parley/internal/compare"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/session/endpoint"
)

type compareCmd struct{ plan.Compare }

func (*compareCmd) Help() string {
	return `Examples:

  parley compare --simulate --vary session-delay-ratio=0.5,1,2 --session-concurrency 20 \
      --session-turns-mean 3 --session-turn-delay-mean 500 --osl 20
  parley compare --vary url=old:8000,new:8000 --num-sessions 200 --repeats 5 --fail-if-worse
  parley compare before/ after/ --judge ttft:p95 latency:p50 --fail-if-worse`
}

func (c *compareCmd) Run(call *invocation) error {
	rules, err := c.Rules()
	if err != nil {
		return err
	}
	s := study.New(c.Output.ArtifactDir, "compare", call.stderr)
	s.NoIsolate = c.NoIsolate
	var groups []compare.Group
	if len(c.Dirs) > 0 {
		groups, err = c.Saved()
	} else {
		groups, err = c.play(call, s)
	}
	if len(groups) == 1 {
		call.notef("Only %s ran, so there is nothing to compare it with.", groups[0].Name)
		run := groups[0].Runs[0]
		return errors.Join(err, printSummary(call, run.Dir, run.Summary, c.Output.JSON))
	}
	if len(groups) == 0 {
		return err
	}
	return errors.Join(c.conclude(call, groups, rules, s.Dir()), err)
}

func (c *compareCmd) play(call *invocation, s *study.Study) ([]compare.Group, error) {
	call.input = new(bytes.Buffer) // Each scenario reads standard input anew.
	plans, err := c.Plan(call.env())
	if err == nil {
		err = reachAll(call, plans)
	}
	if err != nil {
		return nil, err
	}
	if c.Workload.Salt != "" && !c.NoIsolate {
		call.note("Each run adds its number to --salt. An earlier study with this salt may have left its words in the server's cache.")
	}
	call.graceful.Store(true)
	return compare.Play(call.ctx, s, plans, c.Repeats)
}

// conclude saves and prints the comparison, and applies the gates.
func (c *compareCmd) conclude(call *invocation, groups []compare.Group, rules compare.Rules, dir string) error {
	result, err := compare.Compare(groups, rules)
	if err != nil {
		return err
	}
	if err := result.Save(dir); err != nil {
		call.notef("The comparison was not saved: %v", err)
	}
	if c.Output.JSON {
		err = render.JSON(call.stdout, result)
	} else {
		err = result.Terminal(call.stdout)
	}
	if len(c.Dirs) == 0 || c.Output.MaxErrorRate.Given {
		err = errors.Join(err, c.checkErrorRates(groups))
	}
	if gate := result.Gate(); gate != nil && c.FailIfWorse {
		err = errors.Join(err, fmt.Errorf("--fail-if-worse: %w", gate))
	}
	return err
}

func (c *compareCmd) checkErrorRates(groups []compare.Group) error {
	for _, g := range groups {
		for _, run := range g.Runs {
			if err := c.Output.CheckErrorRate(run.Summary); err != nil {
				return fmt.Errorf("%s: %w", g.Name, err)
			}
		}
	}
	return nil
}

// reachAll checks the server of every scenario, so that none fails after an hour of the others.
func reachAll(call *invocation, plans []compare.Plan) error {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p compare.Plan) bool { return p.Config.Predict != nil })
	clients := make([]*endpoint.Client, len(plans))
	for i, p := range plans {
		client, err := endpoint.New(p.Config.Endpoint)
		if err != nil {
			return usagef("%s: %w", p.Name, err)
		}
		defer client.Close()
		clients[i] = client
	}
	for i, client := range clients {
		if err := client.Reach(call.ctx); err != nil {
			return fmt.Errorf("%s: %w", plans[i].Name, err)
		}
	}
	return nil
}
