package main

import (
	"strings"

	"example.com/parley/internal/sim"
	"example.com/parley/session/endpoint"
)

// simFlags run the simulator inside this process.
type simFlags struct {
	Simulate bool       `help:"Run against the built-in simulated server, which the flags below shape."`
	Config   sim.Config `embed:"" prefix:"sim-"`
}

func (f *simFlags) check(call *invocation) error {
	if !f.Simulate {
		for _, flag := range call.kong.Flags() {
			if strings.HasPrefix(flag.Name, "sim-") && call.given(flag.Name) {
				return usagef("--%s needs --simulate", flag.Name)
			}
		}
		return nil
	}
	if call.given("url") {
		return usagef("--simulate and --url each name a server; drop one of them")
	}
	if err := f.Config.Check(); err != nil {
		return usagef("%s", strings.Replace(err.Error(), "--", "--sim-", 1))
	}
	return nil
}

// start starts the simulator, if it was asked for, and points cfg at it.
// Runs with equal settings share one simulator, as they would a real server.
func (f *simFlags) start(call *invocation, cfg *endpoint.Config) (err error) {
	if !f.Simulate {
		return nil
	}
	server := call.simulators[f.Config]
	if server == nil {
		if server, err = sim.Listen("127.0.0.1:0", f.Config); err != nil {
			return err
		}
		call.simulators[f.Config] = server
	}
	cfg.URLs = []string{server.URL}
	cfg.APIKey = "" // a key from the environment is meant for a real server
	if len(cfg.Models) == 0 {
		cfg.Models = []string{f.Config.Model}
	}
	return nil
}
