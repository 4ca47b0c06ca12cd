package capacity

import (
	"context"
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/dataset"
	"example.com/parley/internal/sim"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
	"example.com/parley/synth"
)

// simulator holds conversations with the simulated server without sockets, so that they run in fake time.
type simulator struct {
	http.Handler
	opened atomic.Int64
}

func (s *simulator) Open(string) session.Conversation {
	return &simChat{server: s, word: fmt.Sprintf("s%d ", s.opened.Add(1))}
}

// simChat sends its whole history as one message, in a word of its own. It is also the ResponseWriter.
type simChat struct {
	*httptest.ResponseRecorder
	server         http.Handler
	word           string
	tokens, output int
	firstToken     time.Time
}

func (c *simChat) Prepare(turn dataset.Turn) error {
	c.tokens, c.output = c.tokens+c.output, turn.Output
	for _, m := range turn.Input {
		for _, part := range m.Parts {
			c.tokens += part.Tokens
		}
	}
	return nil
}

func (c *simChat) Send(ctx context.Context) session.Result {
	body := fmt.Sprintf(`{"stream":true,"max_tokens":%d,"messages":[{"role":"user","content":"%s"}]}`, c.output, strings.Repeat(c.word, c.tokens))
	request, _ := http.NewRequestWithContext(ctx, "POST", "/v1/chat/completions", strings.NewReader(body)) // The method and the URL are valid.
	sent := time.Now()
	c.ResponseRecorder, c.firstToken = httptest.NewRecorder(), time.Time{}
	c.server.ServeHTTP(c, request)
	return session.Result{Sent: sent, Ended: time.Now(), TTFTMS: new(c.firstToken.Sub(sent).Seconds() * 1000)}
}

func (c *simChat) Write(p []byte) (int, error) {
	if len(p) > 0 && c.firstToken.IsZero() { // the role frame comes with the first token
		c.firstToken = time.Now()
	}
	return len(p), nil
}

func (c *simChat) Close() {}

// scenario is a server, its users, and their limit on the first token. Tokens are few and slow, to keep the test quick.
type scenario struct {
	think       synth.Dist
	cacheTokens int
	limitMS     float64
	sweepFrom   int // sessions that hold; the test fails if they do not
}

func (s scenario) holds(t *testing.T, src dataset.Source, load session.Load) (held bool) {
	t.Helper()
	cfg := sim.Default()
	cfg.PrefillPerToken, cfg.DecodePerToken, cfg.BlockSize = 2*time.Millisecond, 200*time.Millisecond, 4
	cfg.CacheTokens = s.cacheTokens
	cfg.Jitter = 0.01 // or events tie, and the order of goroutines decides
	synctest.Test(t, func(t *testing.T) {
		var good, all float64
		err := session.Run(t.Context(), src, load, &simulator{Handler: sim.New(cfg)}, func(r session.Record) error {
			if !r.Warmup {
				if all++; *r.TTFTMS <= s.limitMS {
					good++
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		held = good/all >= 0.95
	})
	return held
}

func (s scenario) sessions(n int, seed uint64) dataset.Source {
	return synth.New(synth.Spec{
		Sessions: n, Seed: seed, Think: s.think,
		Turns: synth.Dist{Mean: 5, Stddev: 2}, Input: synth.Dist{Mean: 20, Stddev: 5}, Output: synth.Dist{Mean: 3, Stddev: 1},
	})
}

// sweep tries ever more sessions, 5% at a time. They start afresh, and are measured only once several have
// followed each other in a slot, for enough turns that chance has little say.
func (s scenario) sweep(t *testing.T) (most int) {
	t.Helper()
	life := 5 * (time.Duration(s.think.Mean)*time.Millisecond + time.Second)
	for n := s.sweepFrom; ; n += (n + 10) / 20 {
		load := session.Load{Concurrency: n, RampUp: life, Warmup: 2 * life, Duration: 3 * life, MinTurns: 4000}
		if !s.holds(t, s.sessions(math.MaxInt32, 0), load) {
			return most
		}
		most = n
	}
}

// find searches as Find does, with the default flags.
func (s scenario) find(t *testing.T, seed uint64) (most int) {
	t.Helper()
	cfg := Config{StepDuration: time.Minute, Run: runner.Config{
		Source: s.sessions(math.MaxInt32, seed), Sample: s.sessions(1000, seed), Load: session.Load{Seed: seed},
	}}
	load := cfg.stepLoad(workload.Measure(t.Context(), cfg.Run.Sample, cfg.Run.Load.Delay))
	_ = search{start: 16, top: 4096}.run(func(sessions int) (bool, error) {
		src, load := cfg.stepWorkload(load, sessions)
		held := s.holds(t, src, load)
		if held {
			most = sessions
		}
		return held, nil
	})
	return most
}

var seeds = flag.Uint64("seeds", 2, "how many searches to compare with each sweep")

// The 15% is a requirement on the default flags, and not a derived bound. The search and the sweep each resolve
// about 5%, and the rest allows for chance in short steps. An unlucky seed can miss it; -seeds shows how often.
func TestLandsWithin15PercentOfASweep(t *testing.T) {
	for name, s := range map[string]scenario{
		"short thinking, a busy device": {synth.Dist{Mean: 3000, Stddev: 1000}, 100_000, 200, 36},
		"long thinking, a full cache":   {synth.Dist{Mean: 120_000, Stddev: 20_000}, 8000, 150, 66},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := s.sweep(t)
			for seed := range *seeds {
				got := s.find(t, seed)
				t.Logf("seed %d found %d; the sweep found %d", seed, got, want)
				if want == 0 || math.Abs(float64(got-want)) > 0.15*float64(want) {
					t.Error("want them within 15%")
				}
			}
		})
	}
}
