package engine

import (
	"slices"
	"testing"
	"time"

	"example.com/parley/internal/kvcache"
)

const ms = time.Millisecond

type sent struct {
	at time.Duration
	Request
}

// times plays the requests, and returns each one's first token and end in milliseconds.
func times(p Params, requests ...sent) (got []float64, cached []int) {
	e := New(p)
	for i, r := range requests {
		r.ID = i
		e.Submit(r.at, r.Request)
	}
	got, cached = make([]float64, 2*len(requests)), make([]int, len(requests))
	for _, event := range e.Advance(Never, nil) {
		got[2*event.ID+int(event.Kind)], cached[event.ID] = float64(event.At)/1e6, event.Cached
	}
	return got, cached
}

func request(at time.Duration, prompt, output int, segments ...kvcache.Segment) sent {
	return sent{at, Request{Prompt: prompt, Output: output, Segments: segments}}
}

func TestTimesWorkedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		params   Params
		requests []sent
		want     []float64
	}{
		"alone":     {Params{OverheadMs: 5, StepMs: 10, TokenMs: 1, FreeTokens: 20}, []sent{request(0, 100, 4)}, []float64{95, 125}},
		"context":   {Params{StepMs: 10, ContextMs: 1}, []sent{request(0, 100, 4)}, []float64{10, 10 + 111 + 112 + 113}},
		"positions": {Params{StepMs: 10, PositionMs: 0.01, StepTokens: 60}, []sent{request(0, 100, 1)}, []float64{70, 70}},
		"joins at the next step": {Params{StepMs: 10, SequenceMs: 1},
			[]sent{request(0, 1, 10), request(25*ms, 1, 2)}, []float64{10, 110, 43, 55}},
		"lag": {Params{StepMs: 10, LagSteps: 1}, []sent{request(0, 1, 10), request(25*ms, 1, 1)}, []float64{10, 100, 50, 50}},
		"batch limit": {Params{OverheadMs: 1, StepMs: 10, MaxBatch: 1},
			[]sent{request(0, 1, 3), request(0, 1, 2)}, []float64{11, 31, 41, 51}},
		"prompt waits for memory": {Params{OverheadMs: 1, StepMs: 10, KVTokens: 150},
			[]sent{request(0, 100, 3), request(0, 100, 1)}, []float64{11, 31, 41, 41}},
		// Memory is full after five tokens each. The second then waits, and reads its 15 tokens again.
		"preemption": {Params{OverheadMs: 1, StepMs: 10, TokenMs: 1, FreeTokens: 2, KVTokens: 30},
			[]sent{request(0, 10, 8), request(0, 10, 8)}, []float64{29, 99, 29, 99 + 23 + 20}},
		"serial prefill stops decoding": {Params{StepMs: 10, TokenMs: 1, SerialPrefill: true},
			[]sent{request(0, 20, 5), request(35*ms, 30, 1), request(36*ms, 10, 1)}, []float64{20, 100, 65, 65, 75, 75}},
	} {
		if got, _ := times(c.params, c.requests...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
