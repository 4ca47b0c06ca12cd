package engine

import (
	"slices"
	"testing"
	"time"

	"example.com/parley/internal/kvcache"
)

// routes sends a request each second, and returns the replica that each went to.
func routes(routing Routing, requests ...Request) (replicas []int) {
	f := NewFleet(Params{StepMs: 10, CacheTokens: 1e6}, 3, routing)
	var events []Event
	for i, r := range requests {
		r.ID = i
		events = f.Advance(time.Duration(i)*time.Second, events)
		f.Submit(time.Duration(i)*time.Second, r)
	}
	replicas = make([]int, len(requests))
	for _, e := range f.Advance(Never, events) {
		replicas[e.ID] = e.Replica
	}
	return replicas
}

func keyed(key uint64, shared, output int) Request {
	return Request{Prompt: 100, Output: output, Segments: []kvcache.Segment{{Key: key, Tokens: shared}}}
}

func TestRouting(t *testing.T) {
	long, short := Request{Output: 1e6}, Request{}
	for name, c := range map[string]struct {
		routing  Routing
		requests []Request
		want     []int
	}{
		"in turn":             {RoundRobin, []Request{long, short, short, short}, []int{0, 1, 2, 0}},
		"past a busy replica": {LeastLoaded, []Request{long, short, short, short}, []int{0, 1, 2, 1}},
		"to a long prefix":    {CacheAware, []Request{keyed(1, 80, 1e6), keyed(2, 80, 1), keyed(2, 80, 1), keyed(1, 80, 1)}, []int{0, 1, 1, 0}},
		"not to a short one":  {CacheAware, []Request{keyed(1, 20, 1), keyed(1, 20, 1)}, []int{0, 1}},
		"unless overloaded":   {CacheAware, slices.Repeat([]Request{keyed(1, 80, 1e6)}, 35), append(make([]int, 33), 1, 1)},
	} {
		if got := routes(c.routing, c.requests...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestStickyRoutingSpreadsSessionsAndKeepsEach(t *testing.T) {
	requests := make([]Request, 1200)
	for i := range requests {
		requests[i].Session = uint64(i % 600)
	}
	got, counts := routes(Sticky, requests...), [3]int{}
	for _, replica := range got[:600] {
		counts[replica]++
	}
	if !slices.Equal(got[:600], got[600:]) || slices.Min(counts[:]) < 160 {
		t.Errorf("sessions moved, or are spread as %v", counts)
	}
}

// BenchmarkFleet plays an hour of 2,000 users on 8 replicas, who each send a turn every 30 s.
func BenchmarkFleet(b *testing.B) {
	p := Params{StepMs: 7, TokenMs: 0.02, FreeTokens: 140, SequenceMs: 0.02, ContextMs: 4e-5, MaxBatch: 512, StepTokens: 8192, KVTokens: 430_000, CacheTokens: 430_000}
	for b.Loop() {
		f, histories := NewFleet(p, 8, CacheAware), make([][]kvcache.Segment, 2000)
		var events []Event
		for i := range 240_000 {
			at, user := time.Duration(i)*15*ms, i%2000
			if len(histories[user]) == 0 || (i/2000+user)%6 == 0 {
				histories[user] = nil
			}
			histories[user] = append(histories[user], kvcache.Segment{Key: uint64(i), Tokens: 100}, kvcache.Segment{Tokens: 300})
			events = f.Advance(at, events[:0])
			f.Submit(at, Request{Prompt: 200*len(histories[user]) - 300, Output: 300, Segments: histories[user]})
		}
	}
}
