package main

import (
	"net/http"
	"os"
	"strings"
	"time"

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
}

const defaultURL = "localhost:8000"

// endpoint checks the flags and returns their settings.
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
	switch {
	case f.Timeout == 0:
		return cfg, usagef("--request-timeout must be above 0, such as 10m")
	case f.NoPreflight && len(cfg.Models) == 0 && !call.given("simulate"):
		return cfg, usagef("--no-preflight needs -m, because it is preflight that finds the model")
	}
	return cfg, nil
}
