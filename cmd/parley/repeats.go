package main

import (
	"bytes"
	"errors"
	"fmt"

	"example.com/parley/cmd/parley/internal/gate"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/report"
)

// repeats is what profile prints for --json with several runs.
type repeats struct {
	Dir  string            `json:"dir"`
	Runs []*report.Summary `json:"runs"`
}

// keepInput lets standard input be read again if there are several runs, since each prediction is planned anew.
func (c *invocation) keepInput(runs int) {
	if runs > 1 {
		c.input = new(bytes.Buffer)
	}
}

// runRepeats plays the runs of --repeats. It goes on after a run that fails its gate, and stops at one that is cut short.
func runRepeats(call *invocation, spec *plan.Profile, cfg runner.Config) (err error) {
	if spec.Workload.Salt != "" && cfg.Predict == nil {
		call.note("Each run adds its number to --salt. Earlier repeats with this salt may have left their words in the server's cache.")
	}
	call.graceful.Store(true)
	var series runner.Series
	defer series.Close()
	var done repeats
	var gates error
	for n := 1; n <= spec.Repeats && err == nil; n++ {
		if n > 1 && cfg.Predict != nil { // It would otherwise repeat itself exactly.
			if cfg, err = spec.Reseeded(call.env(), n-1); err != nil {
				break
			}
		}
		call.notef("Run %d of %d", n, spec.Repeats)
		var result *runner.Result
		if result, err = runner.Run(call.ctx, series.Add(study.Cold(cfg, n)), call.stderr); err != nil {
			err = fmt.Errorf("run %d: %w", n, err)
		} else if failure := gate.Check(result.Summary); failure != nil {
			gates = errors.Join(gates, fmt.Errorf("run %d: %w", n, failure))
		}
		if result != nil {
			done.Dir, done.Runs = series.Dir, append(done.Runs, result.Summary)
			if !spec.Output.JSON {
				err = errors.Join(err, printSummary(call, result.Dir, result.Summary, false))
			}
		}
	}
	if len(done.Runs) == 0 {
		return err
	}
	call.notef("Saved %d of %d runs. parley compare takes their folder as one scenario: %s", len(done.Runs), spec.Repeats, done.Dir)
	if spec.Output.JSON {
		err = errors.Join(err, render.JSON(call.stdout, &done))
	}
	return errors.Join(gates, err)
}
