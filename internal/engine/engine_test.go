package engine

import (
	"math"
	"math/rand/v2"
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

func TestCacheHits(t *testing.T) {
	type segment = kvcache.Segment
	system, question, reply := segment{Key: 1, Tokens: 64}, segment{Key: 2, Tokens: 30}, segment{Key: 3, Tokens: 40}
	requests := []sent{
		request(0, 94, 40, system, question, reply),
		request(time.Second, 164, 1, system, question, reply),
		request(2*time.Second, 1000, 1),
		request(3*time.Second, 164, 1, system, question, reply),
		request(4*time.Second, 64, 1, system),
	}
	for capacity, want := range map[int][]int{
		0:    {0, 0, 0, 0, 0},
		5000: {0, 128, 0, 128, 48}, // whole blocks, and never the last token
		1081: {0, 128, 0, 80, 48},  // the third request leaves room for 80 tokens
	} {
		if _, got := times(Params{StepMs: 10, CacheTokens: capacity}, requests...); !slices.Equal(got, want) {
			t.Errorf("a cache of %d tokens serves %v, want %v", capacity, got, want)
		}
	}
}

func TestASharedPrefixTakesMemoryOnce(t *testing.T) {
	system := kvcache.Segment{Key: 1, Tokens: 160}
	got, _ := times(Params{OverheadMs: 1, StepMs: 10, KVTokens: 200, CacheTokens: 200}, request(0, 170, 3, system), request(0, 170, 3, system))
	if want := []float64{11, 31, 11, 31}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCancelFreesThePlaceAndTooLargeIsRejected(t *testing.T) {
	e := New(Params{StepMs: 10, MaxBatch: 1, KVTokens: 1000})
	running, queued := e.Submit(0, Request{ID: 1, Output: 900}), e.Submit(0, Request{ID: 2})
	e.Submit(0, Request{ID: 3})
	e.Submit(0, Request{ID: 4, Prompt: 600, Output: 401})
	if a, b := queued.Cancel(20*ms), running.Cancel(45*ms); a != 0 || b != 4 {
		t.Errorf("the cancelled requests had %d and %d tokens, want 0 and 4", a, b)
	}
	want := []Event{{Kind: Rejected, ID: 4}, {Kind: FirstToken, ID: 1, At: 10 * ms}, {Kind: FirstToken, ID: 3, At: 60 * ms}, {Kind: Done, ID: 3, At: 60 * ms}}
	if got := e.Advance(Never, nil); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// stepByStep is the model with no cache, written the slow and obvious way.
func stepByStep(p Params, requests []sent) []float64 {
	type job struct{ id, computed, generated int }
	size := func(j *job) int { return requests[j.id].Prompt + j.generated }
	got := make([]float64, 2*len(requests))
	var queue, running []*job
	for i := range requests {
		queue = append(queue, &job{id: i})
	}
	visible := func(j *job) float64 { return float64(requests[j.id].at)/1e6 + p.OverheadMs }
	for now := 0.0; len(queue)+len(running) > 0; {
		if len(running) == 0 {
			now = max(now, visible(queue[0]))
		}
		var used, decoding, context int
		admitting := true
		for {
			used, decoding, context = 0, 0, 0
			for _, j := range running {
				if used += size(j); j.computed == size(j) {
					decoding, context = decoding+1, context+size(j)
				}
			}
			if used+decoding <= p.KVTokens {
				break
			}
			newest := running[len(running)-1]
			newest.computed = 0
			queue, running, admitting = append([]*job{newest}, queue...), running[:len(running)-1], false
		}
		tokens := decoding
		for i := 0; tokens < p.StepTokens; i++ {
			if i == len(running) {
				if !admitting || len(queue) == 0 || visible(queue[0]) > now || i == p.MaxBatch || used+decoding+size(queue[0]) >= p.KVTokens {
					break
				}
				used, running, queue = used+size(queue[0]), append(running, queue[0]), queue[1:]
			}
			n := min(size(running[i])-running[i].computed, p.StepTokens-tokens)
			running[i].computed, tokens = running[i].computed+n, tokens+n
		}
		now += p.StepMs + p.TokenMs*max(float64(tokens)-p.FreeTokens, 0) + p.SequenceMs*float64(decoding) + p.ContextMs*float64(context)
		running = slices.DeleteFunc(running, func(j *job) bool {
			if j.computed == size(j) {
				if j.computed, j.generated = j.computed+1, j.generated+1; j.generated == 1 {
					got[2*j.id] = now
				}
			}
			got[2*j.id+1] = now
			return j.generated == requests[j.id].Output
		})
	}
	return got
}

func TestSkippingStepsChangesNoTime(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := Params{
			OverheadMs: 3, StepMs: 7, TokenMs: 0.03, FreeTokens: 5, SequenceMs: 0.1, ContextMs: 0.001,
			MaxBatch: 2 + random.IntN(20), StepTokens: 100 + random.IntN(500), KVTokens: 1000 + random.IntN(4000),
		}
		var requests []sent
		for at := time.Duration(0); len(requests) < 200; at += time.Duration(random.ExpFloat64() * 3e8) {
			requests = append(requests, request(at, 1+random.IntN(500), 1+random.IntN(300)))
		}
		got, _ := times(p, requests...)
		for i, want := range stepByStep(p, requests) {
			if math.Abs(got[i]-want) > 0.01 {
				t.Fatalf("seed %d: time %d is %v, want %v", seed, i, got[i], want)
			}
		}
	}
}

func TestEveryRequestEndsAndNoMemoryLeaks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		e := New(Params{
			OverheadMs: float64(random.IntN(3)), LagSteps: random.Float64(), StepMs: 5, TokenMs: 0.05, ContextMs: 0.001, SerialPrefill: seed%2 == 0,
			MaxBatch: random.IntN(9), StepTokens: random.IntN(200), KVTokens: random.IntN(1500), CacheTokens: random.IntN(3000),
		})
		var jobs []*Job
		for at := time.Duration(0); len(jobs) < 100; at += time.Duration(random.IntN(100)) * ms {
			segments := []kvcache.Segment{{Key: random.Uint64N(2), Tokens: 64 * random.IntN(3)}, {Key: random.Uint64N(3), Tokens: random.IntN(300)}}
			jobs = append(jobs, e.Submit(at, Request{Prompt: random.IntN(400), Output: random.IntN(100), Segments: segments}))
			if random.IntN(4) == 0 {
				jobs[max(len(jobs)-1-random.IntN(5), 0)].Cancel(at)
			}
		}
		events := e.Advance(Never, nil)
		if !slices.IsSortedFunc(events, func(a, b Event) int { return int(a.At - b.At) }) {
			t.Errorf("seed %d: the events are out of order", seed)
		}
		if e.Load() != 0 || e.private != 0 || e.context != 0 || e.cache.Held() != 0 {
			t.Errorf("seed %d: left with a load of %d and %d, %d and %d tokens", seed, e.Load(), e.private, e.context, e.cache.Held())
		}
	}
}
