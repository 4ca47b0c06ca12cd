package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/fit"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/probe"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/internal/display"
	"example.com/parley/internal/engine"
)

type fitCmd struct {
	Inputs     []string `arg:"" optional:"" name:"input" help:"Run folders, logs of parley record, or CSV files of sent_s,prompt_tokens,output_tokens,ttft_ms,latency_ms."`
	Output     string   `short:"o" default:"server.json" placeholder:"FILE" help:"The server profile to write."`
	Check      string   `placeholder:"FILE" help:"Fit nothing, and put this profile's predictions beside the inputs' measurements."`
	MaxBatch   int      `placeholder:"N" help:"The most requests that the server runs at once, if you know it (vLLM's --max-num-seqs)."`
	StepTokens int      `placeholder:"N" help:"The most tokens in one of its steps, if you know it (vLLM's --max-num-batched-tokens)."`
	KVTokens   int      `name:"kv-tokens" placeholder:"N" help:"The tokens that its KV memory holds, if you know it (vLLM logs it as it starts)."`
	JSON       bool     `help:"Print only the profile or the check, as JSON."`
	plan.Probe
}

func (*fitCmd) Help() string {
	return `With --url, which has no default here, it probes one idle replica for about two minutes.
Or give it measurements of one replica, at a light load and at a heavy one.

Examples:

  parley fit --url localhost:8000 --output server.json
  parley fit artifacts/light artifacts/heavy --output server.json
  parley fit --check server.json artifacts/another`
}

func (c *fitCmd) Run(call *invocation) error {
	known := fit.Limits{MaxBatch: c.MaxBatch, StepTokens: c.StepTokens, KVTokens: c.KVTokens}
	if err := c.checkFlags(known); err != nil {
		return usageError{err}
	}
	if c.Live() {
		return c.probe(call, known)
	}
	in, err := fit.Read(c.Inputs...)
	if err != nil {
		return usageError{err}
	}
	if c.Check != "" {
		return c.check(call, in)
	}
	profile, err := fit.Fit(call.ctx, in.Data, known)
	if err != nil {
		return usageError{err}
	}
	profile.Source, profile.Model, profile.Notes = in.Source, strings.Join(in.Models, ", "), append(in.Notes, profile.Notes...)
	return c.save(call, profile)
}

func (c *fitCmd) checkFlags(known fit.Limits) error {
	output, _ := os.Stat(c.Output)
	isOutput := func(path string) bool {
		input, _ := os.Stat(path)
		return os.SameFile(input, output)
	}
	switch {
	case c.Live() && (len(c.Inputs) > 0 || c.Check != ""):
		return errors.New("a probe of a live server goes with neither input files nor --check; drop those, or the server")
	case !c.Live() && len(c.Inputs) == 0:
		return errors.New("there are no measurements; give --url to probe a server, or name a run folder, a log of `parley record` or a CSV file")
	case min(c.MaxBatch, c.StepTokens, c.KVTokens) < 0:
		return errors.New("--max-batch, --step-tokens and --kv-tokens cannot be negative; leave out those that you do not know")
	case c.Check != "" && known != fit.Limits{}:
		return errors.New("--check takes the limits from the profile; leave out --max-batch, --step-tokens and --kv-tokens")
	case c.Check == "" && slices.ContainsFunc(c.Inputs, isOutput):
		return fmt.Errorf("--output %s is also an input; choose another file, or use --check to test a profile", c.Output)
	case !c.Live():
		return c.CheckUnused()
	}
	return nil
}

// probe fits a profile to a live server. The limits that the user gave replace those that it finds.
func (c *fitCmd) probe(call *invocation, known fit.Limits) error {
	cfg, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	if err := checkWritable(c.Output); err != nil {
		return usagef("--output %s cannot be written: %w; choose another", c.Output, err)
	}
	display.Note(call.stderr, fmt.Sprintf("Plan: at most %s tokens (--budget), in about two minutes and four at most. "+
		"The server will be fully loaded, and should have no other users.", display.Integer(c.Budget)))
	call.graceful.Store(true)
	conn, err := runner.Connect(call.ctx, cfg, call.stderr)
	if err != nil {
		return err
	}
	defer conn.Client.Close()
	result, err := probe.Run(call.ctx, probe.Live(conn.Client, conn.Server), c.Budget, call.stderr)
	display.Note(call.stderr, fmt.Sprintf("The probe used at most %s tokens.", display.Integer(result.Tokens)))
	if err != nil {
		return err
	}
	limits := result.Limits
	limits.StepTokens = known.StepTokens
	if known.MaxBatch > 0 {
		limits.MaxBatch, limits.AtLeast.MaxBatch = known.MaxBatch, false
	}
	if known.KVTokens > 0 {
		limits.KVTokens, limits.AtLeast.KVTokens = known.KVTokens, false
	}
	profile, err := fit.Fit(call.ctx, result.Data, limits)
	if err != nil {
		call.note(result.Notes...)
		return err
	}
	profile.Source, profile.Model = "a probe of "+conn.Client.URLs()[0], conn.Server.Models[0]
	if c.Sim.Simulate {
		profile.Source = "a probe of Parley's simulator"
	}
	profile.Notes = append(result.Notes, profile.Notes...)
	return c.save(call, profile)
}

// checkWritable finds out before a probe, which takes minutes and may cost money, whether its result can be saved.
func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".parley-")
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func (c *fitCmd) save(call *invocation, profile engine.Profile) error {
	if err := profile.Save(c.Output); err != nil {
		return fmt.Errorf("%w; choose another --output", err)
	}
	if c.JSON {
		return render.JSON(call.stdout, &profile)
	}
	_, err := fmt.Fprintf(call.stdout, "%s\nProfile: %s\n", fit.Describe(profile), c.Output)
	return err
}

func (c *fitCmd) check(call *invocation, in fit.Input) error {
	profile, err := engine.Load(c.Check)
	if err != nil {
		return usageError{err}
	}
	comparison := fit.Check(profile, in.Data)
	if comparison.Requests == 0 {
		return usagef("no request in %s has timings, so there is nothing to compare", in.Source)
	}
	if c.JSON {
		return render.JSON(call.stdout, &comparison)
	}
	_, err = io.WriteString(call.stdout, comparison.Describe(in.Notes))
	return err
}
