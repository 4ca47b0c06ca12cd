package plan

import (
	"strings"

	"example.com/parley/internal/sim"
	"example.com/parley/session/endpoint"
)

// simFlags run the simulator inside this process.
type simFlags struct {
	Simulate bool       `help:"Run against the built-in simulated server, which the flags that start with --sim- configure."`
	Config   sim.Config `embed:"" prefix:"sim-"`
}

func (f *simFlags) check(p *planner, urls []string) error {
	if !f.Simulate {
		for _, flag := range p.flags {
			if strings.HasPrefix(flag.Name, "sim-") && p.given(flag.Name) {
				return usagef("--%s needs --simulate", flag.Name)
			}
		}
		return nil
	}
	if len(urls) > 0 {
		return usagef("--simulate and --url each name a server; drop one of them")
	}
	if err := f.Config.Check(); err != nil {
		return usagef("%s", strings.Replace(err.Error(), "--", "--sim-", 1))
	}
	return nil
}

// start starts the simulator, if it was asked for, and points cfg at it.
func (f *simFlags) start(p *planner, cfg *endpoint.Config) error {
	if !f.Simulate {
		return nil
	}
	url, err := p.StartSimulator(f.Config)
	if err != nil {
		return err
	}
	cfg.URLs = []string{url}
	cfg.APIKey = "" // a key from the environment is meant for a real server
	if len(cfg.Models) == 0 {
		cfg.Models = []string{f.Config.Model}
	}
	return nil
}
