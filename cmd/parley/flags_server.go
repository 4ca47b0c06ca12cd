package main

import (
	"net/http"
	"os"
	"strings"
	"time"

	"example.com/parley/internal/sim"
	"example.com/parley/session/endpoint"
)

// serverFlags say where requests go and what they look like.
type serverFlags struct {
	Model         []string      `short:"m" sep:"none" placeholder:"NAME" help:"Model to ask for. Default: the server's only model."`
	URL           []string      `short:"u" sep:"none" redact:"url" placeholder:"URL" help:"The server, with or without scheme and /v1. Default: localhost:8000."`
	EndpointType  string        `enum:"chat" default:"chat" help:"The API to speak: chat."`
	APIKey        string        `name:"api-key" redact:"all" placeholder:"KEY" help:"Default: OPENAI_API_KEY from the environment."`
	Header        []string      `short:"H" sep:"none" redact:"header" placeholder:"NAME:VALUE" help:"Add a header to every request. Repeatable."`
	SessionHeader string        `default:"X-Session-ID" help:"The header that tells a router which session a request belongs to."`
	Streaming     bool          `negatable:"" default:"true" help:"Stream replies, as is the default. Without streaming there is no TTFT or ITL."`
	NoForceOutput bool          `name:"no-force-output-length" help:"Let the model stop before the output length, even where the server could force it."`
	Timeout       time.Duration `name:"request-timeout" default:"10m" help:"The longest that one request may take."`
	NoPreflight   bool          `help:"Send no probes before the run. Needs -m, and lengths are neither forced nor corrected."`

	Simulate bool       `group:"Simulator" help:"Run against the built-in simulated server, which the flags below shape."`
	Sim      sim.Config `embed:"" prefix:"sim-" group:"Simulator"`
}

const defaultURL = "localhost:8000"

// endpoint checks the flags and returns their settings. Under --simulate, simulate sets the URL.
func (f *serverFlags) endpoint(call *invocation) (endpoint.Config, error) {
	cfg := endpoint.Config{
		URLs: f.URL, Models: f.Model, APIKey: f.APIKey, Header: http.Header{}, SessionHeader: f.SessionHeader,
		NoStreaming: !f.Streaming, NoForceOutput: f.NoForceOutput, Timeout: f.Timeout,
	}
	if len(cfg.URLs) == 0 {
		cfg.URLs = []string{defaultURL}
	}
	if !call.given("api-key") {
		cfg.APIKey = os.Getenv("OPENAI_API_KEY")
	}
	for i, header := range f.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			// The text may be a key, so it is not repeated.
			return cfg, usagef("-H: header %d has no colon; write it as -H 'Name: value'", i+1)
		}
		cfg.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if f.Simulate && len(cfg.Models) == 0 {
		cfg.Models = []string{f.Sim.Model}
	}
	switch {
	case f.Timeout == 0:
		return cfg, usagef("--request-timeout must be above 0, such as 10m")
	case f.NoPreflight && len(cfg.Models) == 0:
		return cfg, usagef("--no-preflight needs -m, because it is preflight that finds the model")
	}
	return cfg, f.checkSimulator(call)
}

func (f *serverFlags) checkSimulator(call *invocation) error {
	if !f.Simulate {
		for _, flag := range call.kong.Flags() {
			if strings.HasPrefix(flag.Name, "sim-") && call.given(flag.Name) {
				return usagef("--%s needs --simulate", flag.Name)
			}
		}
		return nil
	}
	if len(f.URL) > 0 {
		return usagef("--simulate and --url each name a server; drop one of them")
	}
	if err := f.Sim.Check(); err != nil {
		return usagef("%s", strings.ReplaceAll(err.Error(), "--", "--sim-"))
	}
	return nil
}

// simulate starts the simulator, if it was asked for, and points cfg at it.
func (f *serverFlags) simulate(cfg *endpoint.Config) (stop func(), err error) {
	if !f.Simulate {
		return func() {}, nil
	}
	server, err := sim.Listen("127.0.0.1:0", f.Sim)
	if err != nil {
		return nil, err
	}
	cfg.URLs = []string{server.URL}
	return func() { _ = server.Close() }, nil
}
