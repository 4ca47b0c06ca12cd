package fit

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/parley/internal/engine"
)

// traffic returns Poisson arrivals at each rate in turn, timed by a server with these parameters.
func traffic(p engine.Params, each int, rates ...float64) (s Series) {
	random := rand.New(rand.NewPCG(3, 4))
	var now time.Duration
	for _, rate := range rates {
		for range each {
			now += time.Duration(random.ExpFloat64() / rate * 1e9)
			s = append(s, Observation{Sent: now, Prompt: 50 + random.IntN(2000), Output: 20 + random.IntN(200)})
		}
	}
	for i, t := range Replay(p, s) {
		s[i].TTFT, s[i].Latency = t.TTFT, t.Latency
	}
	return s
}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", name, got, want, tolerance)
	}
}

var gpu = engine.Params{OverheadMs: 25, LagSteps: 0.3, StepMs: 12, TokenMs: 0.04, FreeTokens: 100, SequenceMs: 0.15, ContextMs: 4e-5, PositionMs: 2e-6}

func TestFitFindsCostsAndOnlyTheLimitsThatWereReached(t *testing.T) {
	for name, limits := range map[string]struct{ batch, kv int }{"none": {}, "batch": {batch: 12}, "memory": {kv: 15_000}} {
		t.Run(name, func(t *testing.T) {
			server := gpu
			server.MaxBatch, server.KVTokens = limits.batch, limits.kv
			p, err := Fit(t.Context(), []Series{traffic(server, 80, 0.5, 3, 9)}, Limits{})
			if err != nil {
				t.Fatal(err)
			}
			near(t, "step_ms", p.Params.StepMs, 12, 0.05)
			near(t, "token_ms", p.Params.TokenMs, 0.04, 0.15)
			if p.AtLeast.MaxBatch != (limits.batch == 0) || p.AtLeast.KVTokens != (limits.kv == 0) || !p.AtLeast.StepTokens {
				t.Errorf("at least: %+v", p.AtLeast)
			}
			if limits.batch > 0 && p.Params.MaxBatch != 12 {
				t.Errorf("max_batch is %d, want 12", p.Params.MaxBatch)
			}
			if limits.kv > 0 {
				near(t, "kv_tokens", float64(p.Params.KVTokens), 15_000, 0.05)
			}
			if p.Error.HeldOut != 60 || *p.Error.Latency.Median > 0.05 {
				t.Errorf("%d held out, with a median error of %v", p.Error.HeldOut, *p.Error.Latency.Median)
			}
		})
	}
}
