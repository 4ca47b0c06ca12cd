package plan

import (
	"slices"

	"example.com/parley/cmd/parley/internal/predict"
	"example.com/parley/internal/engine"
	"example.com/parley/report"
)

// predictFlags put a model of a fleet in the server's place.
type predictFlags struct {
	Predict  string `placeholder:"FILE" help:"Send nothing: predict the run in virtual time, from a server profile that parley fit wrote."`
	Replicas int    `default:"1" help:"How many such servers share the load."`
	Routing  string `enum:"round-robin,least-loaded,sticky,cache-aware" default:"sticky" help:"How each turn gets its replica: round-robin, least-loaded, sticky (by session) or cache-aware."`
	KVTokens int    `name:"kv-tokens" placeholder:"N" help:"Each replica's KV memory and prefix cache, in tokens. Default: the profile's."`
}

const maxReplicas = 10_000

// fleetFlags need --predict.
var fleetFlags = []string{"replicas", "routing", "kv-tokens"}

// config returns the fleet, or nil for a live run.
func (f *predictFlags) config(p *planner, limits []report.Limit) (*predict.Config, error) {
	if !p.given("predict") {
		if flag := p.firstGiven(fleetFlags...); flag != "" {
			return nil, usagef("%s needs --predict, with a server profile that parley fit wrote", flag)
		}
		return nil, nil
	}
	if flag := p.firstGiven("url", "simulate"); flag != "" {
		return nil, usagef("--predict and %s each name a server; drop one of them", flag)
	}
	if flag := p.firstGiven("shard", "start-at", "server-metrics", "save-text"); flag != "" {
		return nil, usagef("%s does not go with --predict, which plays the whole run in virtual time, with no server and no text; drop it", flag)
	}
	if err := p.aboveZero("replicas", "kv-tokens"); err != nil {
		return nil, err
	}
	if f.Replicas > maxReplicas {
		return nil, usagef("--replicas is at most %d; predict a part of the fleet under its share of the load", maxReplicas)
	}
	for _, l := range limits {
		if slices.Contains([]string{report.TimeToSecondToken, report.MaxGap}, l.Metric) {
			return nil, usagef("--goodput: a prediction has no %s, since it does not time single tokens; limit inter_token_latency", l.Metric)
		}
	}
	p.noteUnused("a prediction sends no request", "model", "model-selection-strategy", "endpoint-type", "endpoint", "api-key", "header", "ca-cert",
		"client-cert", "client-key", "insecure", "session-header", "no-force-output-length", "no-preflight", "salt")
	profile, err := engine.Load(f.Predict)
	if err != nil {
		return nil, usagef("--predict: %w", err)
	}
	cfg := &predict.Config{Path: f.Predict, Profile: profile, Replicas: f.Replicas, Routing: engine.Routing(f.Routing), KVTokens: f.KVTokens}
	if err := cfg.Limits().Params.Check(); err != nil {
		return nil, usagef("--kv-tokens: %w", err)
	}
	return cfg, nil
}
