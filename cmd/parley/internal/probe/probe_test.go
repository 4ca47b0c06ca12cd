package probe

import (
	"context"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/cmd/parley/internal/fit"
	"example.com/parley/internal/engine"
	"example.com/parley/internal/kvcache"
	"example.com/parley/session"
)

// model serves an engine in the virtual time of a synctest bubble.
type model struct {
	noCounts bool                                       // it reports no cached tokens
	refuse   func(r Request, inFlight int) session.Kind // may be nil

	mu     sync.Mutex
	engine *engine.Engine
	began  time.Time
	timer  *time.Timer
	events []chan engine.Event // by request
	tokens int                 // that were asked of it
}

const template = 10 // tokens

// advance hands out the events that are due, and waits for the next. The caller holds the lock.
func (m *model) advance() {
	now := time.Since(m.began)
	for _, e := range m.engine.Advance(now, nil) {
		m.events[e.ID] <- e
	}
	if m.timer != nil {
		m.timer.Stop()
	}
	if next := m.engine.Next(); next != engine.Never {
		m.timer = time.AfterFunc(next-now, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.advance()
		})
	}
}

func (m *model) send(ctx context.Context, r Request, at time.Time) (result session.Result) {
	if !sleep(ctx, time.Until(at)) {
		return result
	}
	result.Sent, result.TokenSource = time.Now(), session.CountedByServer
	defer func() { result.Ended = time.Now() }()
	m.mu.Lock()
	if m.refuse != nil {
		if kind := m.refuse(r, m.engine.Load()); kind != "" {
			m.mu.Unlock()
			result.Error = &session.Failure{Kind: kind, Message: "refused"}
			return result
		}
	}
	prompt, events := r.Prompt+template, make(chan engine.Event, 2)
	m.events, m.tokens = append(m.events, events), m.tokens+prompt+r.Output
	job := m.engine.Submit(time.Since(m.began), engine.Request{
		ID: len(m.events) - 1, Prompt: prompt, Output: r.Output, Segments: []kvcache.Segment{{Key: uint64(r.Key), Tokens: prompt}},
	})
	m.advance()
	m.mu.Unlock()
	for {
		select {
		case <-ctx.Done():
			m.mu.Lock()
			job.Cancel(time.Since(m.began))
			m.advance()
			m.mu.Unlock()
			result.Error = &session.Failure{Kind: session.KindStreamCut}
			return result
		case e := <-events:
			ms := time.Since(result.Sent).Seconds() * 1000
			switch e.Kind {
			case engine.FirstToken:
				result.TTFTMS = &ms
				continue
			case engine.Rejected:
				result.Error = &session.Failure{Kind: session.KindContextOverflow, Message: "too long"}
				return result
			}
			result.LatencyMS, result.ITLMS = &ms, new((ms-*result.TTFTMS)/float64(max(r.Output-1, 1)))
			result.PromptTokens, result.OutputTokens = &prompt, &r.Output
			if !m.noCounts {
				result.CachedTokens = &e.Cached
			}
			return result
		}
	}
}

// probe runs a probe of m, and checks that it keeps to its limits on tokens and time.
func (m *model) probe(t *testing.T, p engine.Params, window, budget int, interruptAfter time.Duration) (result Result, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if interruptAfter > 0 {
			time.AfterFunc(interruptAfter, cancel)
		}
		m.engine, m.began = engine.New(p), time.Now()
		result, err = Run(ctx, Server{Send: m.send, Window: window}, budget, io.Discard)
		if took := time.Since(m.began); took > TimeLimit || interruptAfter > 0 && took != interruptAfter {
			t.Errorf("it took %v", took)
		}
		if m.tokens+preflightTokens > result.Tokens || result.Tokens > budget {
			t.Errorf("the server got %d tokens and the probe counted %d, with a budget of %d", m.tokens, result.Tokens, budget)
		}
		t.Logf("%v and %d tokens", time.Since(m.began).Round(time.Second), result.Tokens)
	})
	return result, err
}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", name, got, want, tolerance)
	}
}

var (
	gpu = engine.Params{
		OverheadMs: 8, LagSteps: 0.4, StepMs: 7, TokenMs: 0.03, FreeTokens: 140, SequenceMs: 0.03, ContextMs: 4e-5, PositionMs: 1e-6,
		MaxBatch: 128, StepTokens: 512, KVTokens: 200_000, CacheTokens: 200_000,
	}
	cpu = engine.Params{OverheadMs: 5, StepMs: 90, TokenMs: 12, FreeTokens: 1, SequenceMs: 5, MaxBatch: 4, StepTokens: 2048}
)

func TestProbeFindsCostsAndLimits(t *testing.T) {
	for name, m := range map[string]*model{"counted": {}, "timed": {noCounts: true}} {
		t.Run(name, func(t *testing.T) {
			result, err := m.probe(t, gpu, 32768, 2_000_000, 0)
			if err != nil {
				t.Fatal(err)
			}
			l := result.Limits
			if l.AtLeast != (engine.AtLeast{}) || l.MaxBatch != 128 || l.CacheTokens == nil {
				t.Fatalf("limits: %+v", l)
			}
			near(t, "kv_tokens", float64(l.KVTokens), 200_000, 0.05)
			near(t, "cache_tokens", float64(*l.CacheTokens), 200_000, 0.03)
			if m.noCounts {
				return
			}
			p, err := fit.Fit(t.Context(), result.Data, l)
			if err != nil {
				t.Fatal(err)
			}
			if p.Params.SerialPrefill || p.Params.StepTokens != 512 {
				t.Errorf("params: %+v, want steps of 512 tokens", p.Params)
			}
			near(t, "step_ms", p.Params.StepMs, 7, 0.05)
			near(t, "token_ms", p.Params.TokenMs, 0.03, 0.1)
			near(t, "context_ms", p.Params.ContextMs, 4e-5, 0.2)
			if *p.Error.Latency.Median > 0.05 {
				t.Errorf("the median error in latency is %v", *p.Error.Latency.Median)
			}
		})
	}
}

func TestSlowServerWithFewSlotsAndNoCache(t *testing.T) {
	m := &model{refuse: func(r Request, _ int) session.Kind {
		if r.Prompt+template+r.Output > 512 {
			t.Errorf("%+v exceeds the window", r)
		}
		return ""
	}}
	result, err := m.probe(t, cpu, 512, 2_000_000, 0)
	if l := result.Limits; err != nil || l.MaxBatch != 4 || l.AtLeast != (engine.AtLeast{KVTokens: true}) || l.CacheTokens == nil || *l.CacheTokens != 0 {
		t.Errorf("limits: %+v, error: %v", l, err)
	}
}

func TestLimitsBeyondTheBudgetAreLowerBounds(t *testing.T) {
	for _, budget := range []int{LeastBudget, 35_000, 100_000} {
		result, err := new(model).probe(t, gpu, 0, budget, 0)
		l := result.Limits
		if err != nil || l.AtLeast != (engine.AtLeast{MaxBatch: true, KVTokens: true, CacheTokens: true}) {
			t.Fatalf("with %d tokens, limits: %+v, error: %v", budget, l, err)
		}
		if l.MaxBatch < 4 || l.MaxBatch > 128 || l.KVTokens > budget || *l.CacheTokens > budget {
			t.Errorf("with %d tokens, limits: %+v", budget, l)
		}
	}
}

func TestRateLimitIsNoBatchLimit(t *testing.T) {
	requests := 0
	m := &model{refuse: func(_ Request, inFlight int) session.Kind {
		if requests++; requests <= 2 || inFlight >= 20 {
			return session.KindRateLimited
		}
		return ""
	}}
	result, err := m.probe(t, gpu, 0, 200_000, 0)
	if l := result.Limits; err != nil || l.MaxBatch != 16 || !l.AtLeast.MaxBatch || !strings.Contains(strings.Join(result.Notes, " "), "rate_limited") {
		t.Errorf("limits: %+v, notes: %q, error: %v", l, result.Notes, err)
	}
}

func TestServerThatFailsOrGoesAway(t *testing.T) {
	for want, tc := range map[string]struct {
		from int
		kind session.Kind
	}{"a short request failed (server_error": {0, session.KindServerError}, "could no longer be reached": {30, session.KindConnect}} {
		requests := 0
		m := &model{refuse: func(Request, int) session.Kind {
			if requests++; requests > tc.from {
				return tc.kind
			}
			return ""
		}}
		if _, err := m.probe(t, gpu, 0, 200_000, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error: %v, want %q", err, want)
		}
	}
}

func TestBurstIsPutInTheServersOrder(t *testing.T) {
	start := time.Unix(0, 0)
	sentAt := func(ms, ttft, latency float64) call {
		return call{Result: session.Result{Sent: start.Add(duration(ms)), TTFTMS: &ttft, LatencyMS: &latency}}
	}
	// The second call overtook the first. The first tokens came at 52 and 100 ms, and the last at 202 and 300.
	calls := []call{sentAt(0, 100, 300), sentAt(2, 50, 200)}
	putInServersOrder(calls)
	if want := []call{sentAt(0, 52, 202), sentAt(2, 98, 298)}; !reflect.DeepEqual(calls, want) {
		t.Errorf("got %+v, want %+v", calls, want)
	}
}

func TestInterrupt(t *testing.T) {
	if _, err := new(model).probe(t, gpu, 0, 200_000, 7*time.Second); !errors.Is(err, context.Canceled) {
		t.Errorf("error: %v", err)
	}
}
