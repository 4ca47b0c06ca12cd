package plan

import (
	"example.com/parley/cmd/parley/internal/probe"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/internal/display"
)

// Probe is the part of the fit command's spec that is about a live server.
type Probe struct {
	givenFlags
	Budget int         `default:"2000000" placeholder:"TOKENS" help:"The most tokens that a probe of --url may use, prompts and replies together. Default: 2000000."`
	Server serverFlags `embed:"" group:"Server"`
	Sim    simFlags    `embed:"" group:"Simulator"`
}

// Live reports whether there is a server to probe. Unlike other commands, fit has no default URL.
func (c *Probe) Live() bool { return len(c.Server.URL) > 0 || c.Sim.Simulate }

// CheckUnused refuses the flags of a probe when there is none.
func (c Probe) CheckUnused() error {
	for _, flag := range flagsOf(&c) {
		if c.given(flag.Name) {
			return usagef("--%s is for probing a live server; give --url too, or drop it", flag.Name)
		}
	}
	return nil
}

// Plan returns a run with a target but no load or sessions, which the probe chooses itself.
func (c Probe) Plan(env Env) (cfg runner.Config, err error) {
	p := newPlanner(env, &c)
	if cfg.Endpoint, err = c.Server.endpoint(p, c.Sim.Simulate); err != nil {
		return cfg, err
	}
	switch unfit := p.firstGiven("no-preflight", "trim-history"); {
	case c.Budget < probe.LeastBudget:
		return cfg, usagef("--budget is %s tokens, and a probe needs at least %s; raise it", display.Integer(c.Budget), display.Integer(probe.LeastBudget))
	case !c.Server.Streaming:
		return cfg, usagef("a probe times the first token, which only a stream shows; drop --no-streaming")
	case len(c.Server.URL) > 1 || len(c.Server.Model) > 1:
		return cfg, usagef("a profile describes one model on one replica; give --url and -m once")
	case unfit != "":
		return cfg, usagef("a probe needs prompts and replies of exact lengths; drop %s", unfit)
	}
	if err = c.Sim.check(p, c.Server.URL); err != nil {
		return cfg, err
	}
	cfg.Endpoint.Salt = p.Salt
	_, cfg.Endpoint.CountTokens = c.Server.loadTokenizer(p)
	return cfg, c.Sim.start(p, &cfg.Endpoint)
}
