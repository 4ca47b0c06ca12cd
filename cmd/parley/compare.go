package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/cmd/parley/internal/compare"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/study"
)

type compareCmd struct {
	Dirs        []string `arg:"" optional:"" name:"dir" help:"Saved runs to compare with the first: run folders, or the folders of a study or its scenarios."`
	Vary        []string `study:"" group:"Comparison" sep:"none" redact:"all" placeholder:"FLAG=A,B" help:"Run a scenario for each value of a profile flag; the first is the baseline. Repeat it for every combination."`
	Repeats     int      `study:"" group:"Comparison" default:"1" help:"Runs of each scenario, in rotating order. With more than one, the intervals cover run-to-run spread."`
	MinChange   string   `study:"" group:"Comparison" default:"2%" help:"The least change that counts as better or worse, as 2% or 0.02."`
	FailIfWorse bool     `study:"" group:"Comparison" help:"Exit with 1 if any verdict is worse, or if a timing was not measured, as when a run was cut short."`
	NoIsolate   bool     `study:"" group:"Comparison" help:"Send the same text in every run, so that one may hit the cache of another."`
	runFlags
	unsharded
}

func (*compareCmd) Help() string {
	return `Examples:

  parley compare --simulate --vary session-delay-ratio=0.5,1,2 --session-concurrency 20 \
      --session-turns-mean 3 --session-turn-delay-mean 500 --osl 20
  parley compare --vary url=old:8000,new:8000 --num-sessions 200 --repeats 5 --fail-if-worse
  parley compare before/ after/`
}

func (c *compareCmd) Run(call *invocation) error {
	minChange, err := c.minChange()
	if err != nil {
		return err
	}
	s := study.New(c.Output.ArtifactDir, "compare", call.stderr)
	s.NoIsolate = c.NoIsolate
	var groups []compare.Group
	if len(c.Dirs) > 0 {
		groups, err = c.read(call)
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
	return errors.Join(c.conclude(call, groups, minChange, s.Dir()), err)
}

func (c *compareCmd) minChange() (float64, error) {
	number, percent := strings.CutSuffix(c.MinChange, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share < 1) {
		return 0, usagef("--min-change %q is not a share below 100%%; write it as 5%% or 0.05", c.MinChange)
	}
	return share, nil
}

func (c *compareCmd) read(call *invocation) ([]compare.Group, error) {
	forSaved := []string{"min-change", "fail-if-worse", "json", "artifact-dir", "max-error-rate"}
	for _, flag := range call.kong.Flags() {
		if call.given(flag.Name) && !slices.Contains(forSaved, flag.Name) {
			return nil, usagef("--%s is for new runs, but a bare argument names a saved one; drop one of them. "+
				"Values to vary take commas and no spaces, as in --vary session-delay-ratio=0.5,1,2", flag.Name)
		}
	}
	groups, err := compare.Read(c.Dirs)
	switch {
	case err != nil:
		return nil, usageError{err}
	case len(groups) < 2:
		return nil, usagef("%s holds one scenario; name another folder to compare it with", c.Dirs[0])
	}
	return groups, nil
}

func (c *compareCmd) play(call *invocation, s *study.Study) ([]compare.Group, error) {
	if err := call.aboveZero("repeats"); err != nil {
		return nil, err
	}
	plans, err := c.plans(call)
	if err != nil {
		return nil, err
	}
	if call.given("salt") && !c.NoIsolate {
		call.note("Each run adds its number to --salt. An earlier study with this salt may have left its words in the server's cache.")
	}
	call.windsDown.Store(true)
	return compare.Play(call.ctx, s, plans, c.Repeats)
}

// conclude saves and prints the comparison, and applies the gates.
func (c *compareCmd) conclude(call *invocation, groups []compare.Group, minChange float64, dir string) error {
	result, err := compare.Compare(groups, minChange)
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
	if len(c.Dirs) == 0 || call.given("max-error-rate") {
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
			if err := c.Output.checkErrorRate(run.Summary); err != nil {
				return fmt.Errorf("%s: %w", g.Name, err)
			}
		}
	}
	return nil
}
