package fit

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/engine"
	"example.com/parley/report"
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

func fitted(t *testing.T, s Series, known Limits) engine.Profile {
	p, err := Fit(t.Context(), []Series{s}, known)
	if err != nil {
		t.Fatal(err)
	}
	return p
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
			p := fitted(t, traffic(server, 80, 0.5, 3, 9), Limits{})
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

func TestHeldOutTimingsDoNotShapeTheFit(t *testing.T) {
	s := traffic(gpu, 60, 0.5)
	for i := 40; i < 60; i++ {
		s[i].HeldOut, s[i].TTFT, s[i].Latency = true, 2*s[i].TTFT, 2*s[i].Latency
	}
	p := fitted(t, s, Limits{MaxBatch: 64, StepTokens: 4096, KVTokens: 100_000})
	near(t, "the error of the mean latency", *p.Error.Latency.Mean, -0.5, 0.05)
	if p.AtLeast != (engine.AtLeast{}) || p.Params.MaxBatch != 64 || p.Params.StepTokens != 4096 || p.Params.CacheTokens != 100_000 {
		t.Errorf("the given limits became %+v, at least %+v", p.Params, p.AtLeast)
	}
	if again := fitted(t, s, Limits{MaxBatch: 64, StepTokens: 4096, KVTokens: 100_000}); again.Params != p.Params {
		t.Errorf("a second fit gives %+v, not %+v", again.Params, p.Params)
	}
}

func TestASearchThatRunsOutOfBudgetIsRepeatable(t *testing.T) {
	data := []Series{traffic(gpu, 40, 0.5, 9)}
	search := func(events int) (p engine.Params, spent int) {
		f := fitter{data: data, extent: measure(data), budget: budget{left: events}}
		p = f.search(t.Context())
		return p, events - f.budget.left
	}
	_, needed := search(searchEvents)
	first, spent := search(needed / 3)
	if spent > needed/2 {
		t.Errorf("with a budget of %d events, the search took %d", needed/3, spent)
	}
	if again, _ := search(needed / 3); again != first {
		t.Errorf("a second search gives %+v, not %+v", again, first)
	}
	near(t, "step_ms", first.StepMs, 12, 0.05)
}

func TestRepliesThatWereNotStreamedShowNoLimit(t *testing.T) {
	s := traffic(gpu, 30, 0.5, 4)
	for i := range s {
		s[i].TTFT = 0
	}
	p := fitted(t, s, Limits{})
	if p.Params.MaxBatch != 0 || !p.AtLeast.MaxBatch || p.Error.TTFT.Mean != nil || !strings.Contains(Describe(p), "No request has a time to first token") {
		t.Error(Describe(p))
	}
}

func TestALargeInputIsCutToItsLightestAndHeaviestParts(t *testing.T) {
	data := sample([]Series{traffic(gpu, 10_000, 3, 0.2, 8)})
	if n := requests(data); n > wholeUpTo {
		t.Errorf("the sample has %d requests", n)
	}
	rate := func(s Series) float64 { return float64(len(s)) / (s[len(s)-1].Sent - s[0].Sent).Seconds() }
	near(t, "the first window's rate", rate(data[0]), 0.2, 0.2)
	near(t, "the last window's rate", rate(data[len(data)-1]), 8, 0.2)
	if c := Check(engine.Profile{Params: gpu}, data); c.Latency.MedianError > 0.01 {
		t.Errorf("the true parameters are off by %v in the windows", c.Latency.MedianError)
	}
}

func TestCacheSize(t *testing.T) {
	// Ten sessions take turns. A second turn finds half of its history only if that and all that came since are cached.
	sessions := func(hits func(i int) bool) (s Series) {
		for i := range 10 {
			s = append(s, Observation{Sent: time.Duration(i) * time.Second, Prompt: 1000, session: i + 1, cacheCounted: true})
		}
		for i := range 10 {
			o := Observation{Sent: time.Duration(10+i) * time.Second, Prompt: 1001, session: 10 - i, cacheCounted: true}
			if hits(i) {
				o.Cached = 1000
			}
			s = append(s, o)
		}
		return s
	}
	for hits, want := range map[int]struct {
		low, high int
		atLeast   bool
	}{0: {0, 0, false}, 4: {3500, 4000, false}, 10: {9500, 10_000, true}} {
		var p engine.Profile
		sizeCache(&p, []Series{sessions(func(i int) bool { return i < hits })})
		if got := p.Params.CacheTokens; got < want.low || got > want.high || p.AtLeast.CacheTokens != want.atLeast {
			t.Errorf("%d hits give %d tokens (at least: %v), want %+v", hits, got, p.AtLeast.CacheTokens, want)
		}
	}
}

func TestCheckKeepsAClosedLoopClosed(t *testing.T) {
	var s Series
	for i := range 100 {
		s = append(s, Observation{Sent: time.Duration(i) * 100 * time.Millisecond, Output: 10, Latency: 100 * time.Millisecond, session: 1 + i/2})
	}
	s.link(report.Load{Concurrency: 1})
	c := Check(engine.Profile{Params: engine.Params{StepMs: 11, MaxBatch: 1}}, []Series{s})
	near(t, "the mean latency", c.Latency.Predicted.Mean, 110, 1e-9)
}

func TestPoorFitGetsAWarning(t *testing.T) {
	// The server is twice as slow for the requests that are held out.
	s := traffic(gpu, 24, 0.2)
	for i := 16; i < len(s); i++ {
		s[i].HeldOut, s[i].TTFT, s[i].Latency = true, 2*s[i].TTFT, 2*s[i].Latency
	}
	p, err := Fit(t.Context(), []Series{s}, Limits{})
	if err != nil || !strings.Contains(strings.Join(p.Notes, " "), "fits this server poorly") {
		t.Errorf("notes: %q, error: %v", p.Notes, err)
	}
}
