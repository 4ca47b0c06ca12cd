package capacity

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/dataset"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/synth"
)

// queue serves one request at a time, each in 100 ms, so it can never do more than ten a second.
type queue struct {
	mu   sync.Mutex
	free time.Time
}

func (q *queue) Open(string) session.Conversation { return q }
func (q *queue) Prepare(dataset.Turn) error       { return nil }
func (q *queue) Close()                           {}

func (q *queue) Send(context.Context) session.Result {
	sent := time.Now()
	q.mu.Lock()
	took := max(q.free.Sub(sent), 0) + 100*time.Millisecond
	q.free = sent.Add(took)
	q.mu.Unlock()
	time.Sleep(took)
	ms := took.Seconds() * 1000
	return session.Result{Sent: sent, Ended: time.Now(), TTFTMS: &ms, LatencyMS: &ms}
}

// findRate searches a queue with the default flags, for sessions of so many turns and such a think time.
func findRate(t *testing.T, turns, thinkMS, limitMS float64) *Result {
	t.Helper()
	sessions := func(n int) dataset.Source {
		return synth.New(synth.Spec{
			Sessions: n, Turns: synth.Dist{Mean: turns}, Think: synth.Dist{Mean: thinkMS, Stddev: thinkMS / 4},
			Input: synth.Dist{Mean: 5}, Output: synth.Dist{Mean: 5},
		})
	}
	f := newFinder(t.Context(), Config{
		Find: Rate, Top: 4096, Attainment: 0.95, StepDuration: time.Minute,
		Run:      runner.Config{Source: sessions(math.MaxInt32), Sample: sessions(100)},
		Describe: func(*runner.Config, Point) error { return nil },
	}, io.Discard)
	f.run = func(run runner.Config, _ string, _ int) (*Step, error) {
		var records []session.Record
		var err error
		synctest.Test(t, func(t *testing.T) {
			err = session.Run(t.Context(), run.Source, run.Load, new(queue), func(r session.Record) error {
				records = append(records, r)
				return nil
			})
		})
		return new(saved(t, []report.Limit{{Metric: report.RequestLatency, Value: limitMS}}, records)), err
	}
	r, err := f.find()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Each limit is so loose that only overload breaks it, and a step that started empty would pass at a far higher rate.
func TestRateHoldsInSteadyState(t *testing.T) {
	for name, c := range map[string]struct{ turns, thinkMS, limitMS float64 }{
		"sessions that outlast a step": {20, 30_000, 3000},
		"a limit that outlasts a step": {1, 0, 600_000},
	} {
		r := findRate(t, c.turns, c.thinkMS, c.limitMS)
		if most := 10 / c.turns; r.Outcome != found || *r.MaxRate < 0.85*most || *r.MaxRate > 1.05*most {
			t.Errorf("%s: the server can do %v sessions a second, but got: %s", name, most, r.Answer)
		}
	}
}

func TestRateGivesUpOnAnIdleServer(t *testing.T) {
	if r := findRate(t, 1, 0, 50); r.Outcome != noneHolds || r.MaxRate != nil || len(r.Steps) > 3 {
		t.Errorf("got %s after %d steps: %s", r.Outcome, len(r.Steps), r.Answer)
	}
}

// sizeFleet searches for replicas that each hold so many sessions. Each session is in flight for a hundredth of its time.
func sizeFleet(t *testing.T, target, each, start int) *Result {
	t.Helper()
	var at Point
	sample := dataset.Sessions{{Turns: []dataset.Turn{{}}}}
	f := newFinder(t.Context(), Config{
		Find: Replicas, Predicted: true, Start: Point{Sessions: target, Replicas: start}, Attainment: 0.95,
		Run:      runner.Config{Source: slices.Repeat(sample, maxGrowth*target), Sample: sample},
		Describe: func(_ *runner.Config, p Point) error { at = p; return nil },
	}, io.Discard)
	f.run = func(runner.Config, string, int) (*Step, error) {
		if at.Sessions <= each*at.Replicas {
			return &Step{Verdict: holds, Attainment: new(1.0), Turns: 100, Good: 100}, nil
		}
		return &Step{Verdict: misses, Attainment: new(0.0), Turns: 100, Failed: 100, inFlight: float64(at.Sessions) / float64(cmp.Or(each, 100))}, nil
	}
	r, err := f.find()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFewestReplicas(t *testing.T) {
	for _, start := range []int{1, 50} {
		for each, want := range map[int]int{5000: 1, 999: 2, 300: 4, 26: 39, 7: 143} {
			r := sizeFleet(t, 1000, each, start)
			if *r.MinReplicas != want || (r.OneLost == nil) != (want == 1) || want > 1 && r.OneLost.Replicas != want-1 {
				t.Errorf("%d sessions on each, from %d: want %d replicas, got: %s", each, start, want, r.Answer)
			}
			if got, most := 1000*(1+r.Headroom.Share), float64(each*want); got > most+5 || got < most/1.05 || r.Headroom.AtLeast {
				t.Errorf("%d sessions on each: want room for %v, got: %s", each, most, r.Answer)
			}
		}
	}
}

func TestNoFleetHolds(t *testing.T) {
	if r := sizeFleet(t, 1000, 0, 1); r.Outcome != noneHolds || r.MinReplicas != nil || r.Headroom != nil || len(r.Steps) > 4 {
		t.Errorf("got %s after %d steps: %s", r.Outcome, len(r.Steps), r.Answer)
	}
}
