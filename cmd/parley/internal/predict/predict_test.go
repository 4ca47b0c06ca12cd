package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/engine"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// fleet takes 5 ms to accept a request, 10 ms for a step and 0.1 ms for a token.
func fleet(replicas int, routing engine.Routing) Config {
	params := engine.Params{OverheadMs: 5, StepMs: 10, TokenMs: 0.1, CacheTokens: 1e6}
	return Config{Profile: engine.Profile{Params: params}, Replicas: replicas, Routing: routing}
}

func says(role string, tokens int, key uint64) dataset.Message {
	return dataset.Message{Role: role, Parts: []dataset.Part{{Tokens: tokens, Key: key}}}
}

func ask(tokens, output int) dataset.Turn {
	return dataset.Turn{Input: []dataset.Message{says("user", tokens, 0)}, Output: output}
}

func chats(n int, turns ...dataset.Turn) (sessions dataset.Sessions) {
	for i := range n {
		sessions = append(sessions, dataset.Session{ID: fmt.Sprint("s", i), Turns: turns})
	}
	return sessions
}

func play(t *testing.T, c Config, requests endpoint.Config, src dataset.Source, load session.Load) (records []session.Record, p *report.Prediction) {
	t.Helper()
	requests.CountTokens = func(text string) int { return len(strings.Fields(text)) }
	s := New(c, requests, time.Unix(0, 0))
	if err := s.Run(t.Context(), src, load, func(r session.Record) error { records = append(records, r); return nil }); err != nil {
		t.Fatal(err)
	}
	return records, s.Prediction()
}

func TestTimesOfTurnsAlone(t *testing.T) {
	second := ask(40, 5)
	second.Think = new(time.Second)
	records, _ := play(t, fleet(1, ""), endpoint.Config{}, chats(1, ask(300, 20), second), session.Load{})
	// A decode step takes 10.1 ms. The second turn finds 320 tokens cached, and reads 40.
	for i, want := range [][4]float64{{0, 5 + 10 + 30, 45 + 19*10.1, 10.1}, {236.9 + 1000, 5 + 10 + 4, 19 + 4*10.1, 10.1}} {
		r := records[i]
		got := [4]float64{float64(r.Sent.UnixMicro()) / 1000, *r.TTFTMS, *r.LatencyMS, *r.ITLMS}
		if !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Errorf("turn %d: sent, TTFT, latency and ITL are %v, want %v", i+1, got, want)
		}
	}
}

// One request at a time, each of 100 ms, under Poisson arrivals is an M/D/1 queue. Its mean wait is ρ/(2(1-ρ)) services.
func TestWaitOfAnMD1Queue(t *testing.T) {
	c := Config{Profile: engine.Profile{Params: engine.Params{StepMs: 10, MaxBatch: 1}}, Replicas: 1}
	records, p := play(t, c, endpoint.Config{}, chats(40_000, ask(10, 10)), session.Load{Rate: 6, Seed: 1})
	var wait float64
	for _, r := range records {
		wait += (*r.LatencyMS - 100) / float64(len(records))
	}
	if want := 100 * 0.6 / (2 * 0.4); math.Abs(wait/want-1) > 0.05 {
		t.Errorf("the mean wait is %.1f ms, want %.1f", wait, want)
	}
	// An arrival finds the server busy with probability ρ.
	if share := float64(p.SaturatedTurns) / float64(p.Turns); math.Abs(share-0.6) > 0.02 {
		t.Errorf("%.3f of the turns queued, want 0.6", share)
	}
}

func TestLengths(t *testing.T) {
	opening := dataset.Turn{Input: []dataset.Message{says("system", 64, 7), says("user", 32, 0)}, Output: 16}
	with := func(turn dataset.Turn, change func(*dataset.Turn)) dataset.Turn { change(&turn); return turn }
	recorded := func(turn *dataset.Turn) { turn.Reply = new(says("", 48, 0)) }
	text := dataset.Turn{Input: []dataset.Message{{Role: "user", Parts: []dataset.Part{{Text: strings.Repeat("word ", 40)}}}}, Output: 16}
	children := with(opening, func(turn *dataset.Turn) {
		turn.Spawn = []dataset.Session{{ID: "fork", Fork: true, Turns: []dataset.Turn{ask(32, 1)}}, {ID: "fresh", Turns: []dataset.Turn{opening}}}
	})
	for name, c := range map[string]struct {
		fleet    Config
		requests endpoint.Config
		src      dataset.Sessions
		want     string // prompt+output cached/reusable, for each turn
	}{
		"a shared prefix":  {src: chats(2, opening, ask(32, 16)), want: "96+16 0/0, 144+16 112/112, 96+16 64/64, 144+16 112/112"},
		"real text":        {src: chats(2, text), want: "40+16 0/0, 40+16 32/40"},
		"a recorded reply": {src: chats(1, with(opening, recorded), ask(32, 16)), want: "96+16 0/0, 176+16 96/96"},
		"a reset":          {src: chats(1, opening, with(opening, func(turn *dataset.Turn) { turn.Reset = true })), want: "96+16 0/0, 96+16 64/64"},
		"children":         {src: chats(1, children), want: "96+16 0/0, 144+1 112/112, 96+16 64/64"},
		"a trim": {
			requests: endpoint.Config{TrimHistory: 150}, src: chats(1, opening, ask(32, 16), ask(16, 16)),
			want: "96+16 0/0, 144+16 112/112, 128+16 64/64",
		},
		"tools": {
			requests: endpoint.Config{Extra: []byte(`{"tools":"` + strings.Repeat("tool ", 16) + `"}`)}, src: chats(2, ask(32, 16)),
			want: "48+16 0/0, 48+16 16/16",
		},
		"no output length":        {src: chats(1, ask(32, 0), with(ask(32, 0), recorded)), want: "32+256 0/0, 320+48 288/288"},
		"a limit in every body":   {requests: endpoint.Config{Extra: []byte(`{"max_tokens":9}`)}, src: chats(1, ask(32, 0)), want: "32+9 0/0"},
		"turns on other replicas": {fleet: fleet(2, engine.RoundRobin), src: chats(1, opening, ask(32, 16), ask(32, 16)), want: "96+16 0/0, 144+16 0/112, 192+16 112/160"},
		"turns on one replica":    {fleet: fleet(2, engine.Sticky), src: chats(1, opening, ask(32, 16), ask(32, 16)), want: "96+16 0/0, 144+16 112/112, 192+16 160/160"},
	} {
		if c.fleet.Replicas == 0 {
			c.fleet = fleet(1, "")
		}
		records, _ := play(t, c.fleet, c.requests, c.src, session.Load{Concurrency: 1})
		var turns []string
		for _, r := range records {
			turns = append(turns, fmt.Sprintf("%d+%d %d/%d", *r.PromptTokens, *r.OutputTokens, *r.CachedTokens, *r.ReusableTokens))
		}
		if got := strings.Join(turns, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFailures(t *testing.T) {
	c := fleet(1, "")
	c.KVTokens = 1000
	src := dataset.Sessions{chats(1, ask(1000, 1), ask(1, 1))[0], {ID: "slow", Turns: []dataset.Turn{ask(1, 500)}}, {ID: "next", Turns: []dataset.Turn{ask(100, 1)}}}
	records, _ := play(t, c, endpoint.Config{Timeout: time.Second}, src, session.Load{Concurrency: 1})
	if r := records[0]; r.Error.Kind != session.KindContextOverflow || records[1].Status != session.Skipped {
		t.Errorf("a prompt that is too large gave %+v, and then %s", r.Error, records[1].Status)
	}
	if r := records[2]; r.Error.Kind != session.KindTimeout || *r.EndMS != 1000 {
		t.Errorf("a slow reply gave %+v after %v ms", r.Error, *r.EndMS)
	}
	if got := *records[3].TTFTMS; got != 25 {
		t.Errorf("after a timeout TTFT is %v ms, want the 25 of an idle server", got)
	}
}

func TestStopCancelsTurnsInFlight(t *testing.T) {
	full := errors.New("disk full")
	var statuses []session.Status
	src := append(chats(1, ask(1, 1)), dataset.Session{ID: "long", Turns: []dataset.Turn{ask(1, 100), ask(1, 1)}})
	err := New(fleet(1, ""), endpoint.Config{}, time.Unix(0, 0)).Run(t.Context(), src, session.Load{}, func(r session.Record) error {
		statuses = append(statuses, r.Status)
		return full
	})
	if want := []session.Status{session.OK, session.Cancelled, session.Skipped}; !errors.Is(err, full) || !slices.Equal(statuses, want) {
		t.Errorf("got %v and %v, want %v", statuses, err, want)
	}
}

func TestExtrapolationLeavesOutWarmup(t *testing.T) {
	c := fleet(1, "")
	c.Profile.Seen = engine.Seen{PromptTokens: 100, OutputTokens: 10, InFlight: 1}
	src := append(chats(1, ask(500, 10)), dataset.Session{ID: "measured", Turns: []dataset.Turn{ask(100, 11)}})
	_, p := play(t, c, endpoint.Config{}, src, session.Load{Concurrency: 1, WarmupRequests: 1})
	if want := []report.Extrapolation{{Name: "output_tokens", Reached: 11, Fitted: 10}}; !slices.Equal(p.Extrapolated, want) || p.SaturatedTurns != 0 {
		t.Errorf("got %+v, want only %v", p, want)
	}
}

// sleeper is a live server that takes 5 ms and then 10 ms a token, and refuses a reply of over 1,000 tokens.
type sleeper struct{ output int }

func (*sleeper) Open(string) session.Conversation { return &sleeper{} }
func (*sleeper) Close()                           {}
func (s *sleeper) Prepare(t dataset.Turn) error   { s.output = t.Output; return nil }
func (s *sleeper) Send(context.Context) (r session.Result) {
	if r.Sent = time.Now(); s.output > 1000 {
		r.Error = &session.Failure{Kind: session.KindContextOverflow}
	} else {
		time.Sleep(time.Duration(5+10*s.output) * time.Millisecond)
	}
	r.Ended = time.Now()
	return r
}

func TestScheduleAgreesWithLive(t *testing.T) {
	var src dataset.Sessions
	for i := range 12 {
		turn := func(output, thinkMS int) dataset.Turn {
			turn := ask(1, output)
			turn.Think = new(time.Duration(thinkMS)*time.Millisecond + time.Duration(i*i)*time.Microsecond)
			return turn
		}
		id := fmt.Sprint("s", i)
		first, last := turn(10+i, 0), turn(7, 333)
		first.Spawn = []dataset.Session{
			{ID: id + "a", Turns: []dataset.Turn{turn(30, 17), turn(3+i/11*2000, 101)}}, {ID: id + "b", Turns: []dataset.Turn{turn(5+9*i, 3)}},
		}
		last.Await = []string{id + "a", id + "b"}
		src = append(src, dataset.Session{ID: id, Turns: []dataset.Turn{first, turn(4, 71*i), last}})
	}
	outline := func(records []session.Record, start time.Time) (lines []string) {
		for _, r := range records {
			line := fmt.Sprint(r.Session, r.SessionID, " ", r.Turn, r.Status, r.Warmup, r.ParentID, r.ParentTurn, r.AwaitedID, r.TaskTurns, r.DelayCapped)
			for _, ms := range []*float64{r.DelayMS, r.IdleMS, r.WaitMS, r.LagMS} {
				line += fmt.Sprint(" ", *cmp.Or(ms, new(-1.0)))
			}
			if r.Status != session.Skipped {
				line += fmt.Sprint(" ", r.Sent.Sub(start), r.Ended.Sub(start))
			}
			lines = append(lines, line)
		}
		return slices.Sorted(slices.Values(lines))
	}
	// Each request gets a replica to itself, so that it takes as long as the sleeper's.
	c := Config{Profile: engine.Profile{Params: engine.Params{OverheadMs: 5, StepMs: 10, KVTokens: 1000}}, Replicas: 40, Routing: engine.LeastLoaded}
	for name, load := range map[string]session.Load{
		"slots":    {Concurrency: 3, RampUp: time.Second, WarmupRequests: 2, MaxDelay: 400 * time.Millisecond},
		"arrivals": {Rate: 4, Seed: 5, Concurrency: 4, DelayRatio: new(0.5)},
		"deadline": {Concurrency: 4, Duration: 2222 * time.Millisecond, Warmup: 600 * time.Millisecond},
	} {
		var want []string
		synctest.Test(t, func(t *testing.T) {
			var live []session.Record
			start := time.Now()
			if err := session.Run(t.Context(), src, load, &sleeper{}, func(r session.Record) error { live = append(live, r); return nil }); err != nil {
				t.Fatal(err)
			}
			want = outline(live, start)
		})
		predicted, _ := play(t, c, endpoint.Config{}, src, load)
		if got := outline(predicted, time.Unix(0, 0)); len(want) < 30 || !slices.Equal(got, want) {
			t.Errorf("%s: predicted\n%s\nlive\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
