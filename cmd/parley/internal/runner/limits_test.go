package runner

import (
	"io"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/workload"
	"example.com/parley/session"
	"example.com/parley/synth"
)

func TestShardSessionsAgreesWithPlays(t *testing.T) {
	for slots := range 8 {
		for index := range 3 {
			load, want := session.Load{Concurrency: slots, Shard: session.Shard{Index: index, Count: 3}}, 0
			for n := range 30 {
				if got := shardSessions(load, n); got != want {
					t.Fatalf("%+v: got %d of %d, want %d", load, got, n, want)
				}
				if load.Plays(n) {
					want++
				}
			}
		}
	}
}

func TestSessionsMustFitInMemory(t *testing.T) {
	// Each session grows to a million tokens, or 15 MB.
	src := synth.New(synth.Spec{Sessions: 1000, Turns: synth.Dist{Mean: 10}, Input: synth.Dist{Mean: 99_000}, Output: synth.Dist{Mean: 1000}})
	var s size
	s.Survey, s.footprint = workload.NewSample(src, 0).Measure(t.Context(), session.Load{}.Delay)
	for name, c := range map[string]struct {
		load         session.Load
		window, trim int
		fits         bool
	}{
		"few":           {load: session.Load{Concurrency: 200}, fits: true},
		"many":          {load: session.Load{Concurrency: 1000}},
		"many arriving": {load: session.Load{Rate: 1000}},
		"few arriving":  {load: session.Load{Rate: 10}, fits: true},
		"sharded":       {load: session.Load{Concurrency: 1000, Shard: session.Shard{Count: 5}}, fits: true},
		"cut off":       {load: session.Load{Concurrency: 1000, Duration: time.Minute}, fits: true},
		"small window":  {load: session.Load{Concurrency: 1000}, window: 128_000, fits: true},
		"trimmed":       {load: session.Load{Concurrency: 1000}, trim: 128_000, fits: true},
	} {
		cfg := Config{Source: src, Load: c.load}
		cfg.Endpoint.TrimHistory = c.trim
		if err := s.checkHistories(cfg, c.window, 4e9, io.Discard); (err == nil) != c.fits {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLimitsCountSubAgents(t *testing.T) {
	// Each task has 100 sessions at once, of 1.5 MB each.
	sub := synth.SubAgents{Probability: 1, Count: synth.Dist{Mean: 99}}
	src := synth.New(synth.Spec{Sessions: 50, Input: synth.Dist{Mean: 99_000}, Output: synth.Dist{Mean: 1000}, SubAgents: sub})
	cfg := Config{Source: src, Load: session.Load{Concurrency: 50}}
	var s size
	s.Survey, s.footprint = workload.NewSample(src, 0).Measure(t.Context(), cfg.Load.Delay)
	if err := s.checkTurns(cfg, 4e9); err == nil {
		t.Error("7.5 GB of sessions fit in 4 GB")
	}
	var log strings.Builder
	if err := checkOpenFiles(1024, s, cfg, &log); err != nil || !strings.Contains(log.String(), "5,000 sessions at once") {
		t.Errorf("got %v and %q, want a warning of 5,000 sessions", err, log.String())
	}
}
