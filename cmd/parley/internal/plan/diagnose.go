package plan

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
)

// diagnoseTimeout replaces the default of --request-timeout, which one hung request would spend the whole time on.
const diagnoseTimeout = 30 * time.Second

// Diagnose is the spec of the diagnose command.
type Diagnose struct {
	MaxTime time.Duration `default:"2m" study:"" help:"The longest that the whole diagnosis may take."`
	Spec
	unsharded
}

// AppliesToDiagnose reports whether one of profile's flags has an effect on diagnose.
func AppliesToDiagnose(flag *kong.Flag) bool {
	if flag.Group == nil {
		return true
	}
	return slices.Contains([]string{"artifact-dir", "save-text", "json"}, flag.Name) ||
		slices.Contains([]string{"Server", "Simulator"}, flag.Group.Key) && flag.Name != "trim-history"
}

// Plan returns a run with a target but no load or sessions, which diagnose chooses itself.
func (c Diagnose) Plan(env Env) (cfg runner.Config, err error) {
	p := newPlanner(env, &c)
	if err = p.checkInertFlags(); err != nil {
		return cfg, err
	}
	if c.Load.Timestamps.Given {
		return cfg, usagef("--timestamps does not go with diagnose, which plays no file; drop it")
	}
	if cfg.Endpoint, err = c.Server.endpoint(p, c.Sim.Simulate); err != nil {
		return cfg, err
	}
	if err = c.checkFlags(p); err != nil {
		return cfg, err
	}
	if !c.Server.Timeout.Given {
		cfg.Endpoint.Timeout = diagnoseTimeout
	}
	cfg.Endpoint.Salt, cfg.Endpoint.KeepText, cfg.Endpoint.TrimHistory = p.Salt, c.Output.SaveText, 0
	cfg.NoPreflight = c.Server.NoPreflight
	cfg.About = report.Run{Version: p.Version, Simulated: c.Sim.Simulate, Command: p.command()}
	cfg.About.Command[1] = "diagnose"
	cfg.About.Tokenizer, cfg.Endpoint.CountTokens = c.Server.loadTokenizer(p)
	if cfg.About.Settings, err = p.settings(); err != nil {
		return cfg, err
	}
	return cfg, c.Sim.start(p, &cfg.Endpoint)
}

func (c *Diagnose) checkFlags(p *planner) error {
	switch {
	case !c.Server.Streaming:
		return usagef("diagnose times the first token, which only a stream shows; drop --no-streaming")
	case len(c.Server.URL) > 1 || len(c.Server.Model) > 1:
		return usagef("diagnose examines one model on one server; give --url and -m once, and run it again for the others")
	}
	var ignored []string
	for _, flag := range p.flags {
		if p.given(flag.Name) && !AppliesToDiagnose(flag) {
			ignored = append(ignored, "--"+flag.Name)
		}
	}
	if len(ignored) > 0 {
		p.notef("Warning: diagnose chooses its own requests and judges them itself, so it ignores %s.", strings.Join(ignored, ", "))
	}
	return errors.Join(p.aboveZero("max-time"), c.Sim.check(p, c.Server.URL))
}
