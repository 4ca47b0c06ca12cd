package main

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/diagnose"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/report"
)

// diagnoseTimeout replaces the default of --request-timeout, which one hung request would spend the whole time on.
const diagnoseTimeout = 30 * time.Second

type diagnoseCmd struct {
	MaxTime time.Duration `default:"2m" study:"" help:"The longest that the whole diagnosis may take."`
	runFlags
	unsharded
}

func (*diagnoseCmd) Help() string {
	return `Sends at most 60 requests of its own choosing, so profile's flags for load and workload are ignored.
Here --request-timeout is 30s unless given.

Examples:

  parley diagnose --url localhost:8000
  parley diagnose --simulate --sim-max-batch 2 --sim-tokens-per-chunk 8`
}

// BeforeReset keeps the flags that do nothing here out of the help.
func (*diagnoseCmd) BeforeReset(parsed *kong.Context) error { //nolint:unparam // kong needs a hook to return an error
	for _, flag := range parsed.Flags() {
		flag.Hidden = flag.Hidden || !appliesToDiagnose(flag)
	}
	return nil
}

func appliesToDiagnose(flag *kong.Flag) bool {
	if flag.Group == nil {
		return true
	}
	return slices.Contains([]string{"artifact-dir", "save-text", "json"}, flag.Name) ||
		slices.Contains([]string{"Server", "Simulator"}, flag.Group.Key) && flag.Name != "trim-history"
}

func (c *diagnoseCmd) Run(call *invocation) error {
	cfg, err := c.diagnoseConfig(call)
	if err != nil {
		return err
	}
	call.windsDown.Store(true)
	result, err := diagnose.Run(call.ctx, study.New(c.Output.ArtifactDir, "diagnose", call.stderr), cfg, c.MaxTime)
	if result == nil {
		return err
	}
	if c.Output.JSON {
		return errors.Join(err, render.JSON(call.stdout, result))
	}
	_, writeErr := io.WriteString(call.stdout, result.String())
	return errors.Join(err, writeErr)
}

// diagnoseConfig is runFlags.config without load and workload.
func (c *diagnoseCmd) diagnoseConfig(call *invocation) (cfg runner.Config, err error) {
	if call.given("timestamps") {
		return cfg, usagef("--timestamps does not go with diagnose, which plays no file; drop it")
	}
	if cfg.Endpoint, err = c.Server.endpoint(call); err != nil {
		return cfg, err
	}
	if err = c.checkFlags(call); err != nil {
		return cfg, err
	}
	if !call.given("request-timeout") {
		cfg.Endpoint.Timeout = diagnoseTimeout
	}
	cfg.Endpoint.Salt, cfg.Endpoint.KeepText, cfg.Endpoint.TrimHistory = call.freshSalt, c.Output.SaveText, 0
	cfg.NoPreflight = c.Server.NoPreflight
	cfg.About = report.Run{Version: version(), Simulated: c.Sim.Simulate, Command: call.command()}
	cfg.About.Command[1] = "diagnose"
	cfg.About.Tokenizer, cfg.Endpoint.CountTokens = c.Server.loadTokenizer(call)
	if cfg.About.Settings, err = call.settings(); err != nil {
		return cfg, err
	}
	return cfg, c.Sim.start(call, &cfg.Endpoint)
}

func (c *diagnoseCmd) checkFlags(call *invocation) error {
	switch {
	case !c.Server.Streaming:
		return usagef("diagnose times the first token, which only a stream shows; drop --no-streaming")
	case len(c.Server.URL) > 1 || len(c.Server.Model) > 1:
		return usagef("diagnose examines one model on one server; give --url and -m once, and run it again for the others")
	}
	var ignored []string
	for _, flag := range call.kong.Flags() {
		if call.given(flag.Name) && !appliesToDiagnose(flag) {
			ignored = append(ignored, "--"+flag.Name)
		}
	}
	if len(ignored) > 0 {
		call.notef("Warning: diagnose chooses its own requests and judges them itself, so it ignores %s.", strings.Join(ignored, ", "))
	}
	return errors.Join(call.aboveZero("max-time"), c.Sim.check(call))
}
