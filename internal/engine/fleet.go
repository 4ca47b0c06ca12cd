package engine

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// Routing is a rule that picks a replica for each request.
type Routing string

// The routing rules.
const (
	RoundRobin  Routing = "round-robin"
	LeastLoaded Routing = "least-loaded" // the fewest requests in flight
	Sticky      Routing = "sticky"       // by a hash of the session
	CacheAware  Routing = "cache-aware"  // the longest cached prefix, unless it is short or its replica is overloaded
)

// Cache-aware routing follows a prefix that is at least minMatch of the prompt. It passes over a replica
// whose load exceeds the least both by maxExtraLoad requests and by the factor maxLoadRatio.
const (
	minMatch     = 0.3
	maxExtraLoad = 32
	maxLoadRatio = 1.5
)

// Fleet is identical engines behind a router. Its methods are those of an [Engine].
type Fleet struct {
	engines []*Engine
	due     byNext
	routing Routing
	turn    int // where the next search for a replica starts, so that ties go round
}

// NewFleet returns so many idle replicas, at least one. An unknown rule is taken as RoundRobin.
func NewFleet(p Params, replicas int, routing Routing) *Fleet {
	f := &Fleet{routing: routing}
	for i := range max(replicas, 1) {
		e := New(p)
		e.fleet, e.replica, e.index, e.due = f, i, i, Never
		f.engines, f.due = append(f.engines, e), append(f.due, e)
	}
	return f
}

// Submit routes a request and sends it. Advance to that time first, since routing goes by the replicas' state.
func (f *Fleet) Submit(at time.Duration, r Request) *Job {
	e := f.route(r)
	f.turn = (e.replica + 1) % len(f.engines)
	defer f.reorder(e)
	return e.Submit(at, r)
}

func (f *Fleet) route(r Request) *Engine {
	switch f.routing {
	case LeastLoaded:
		return f.leastLoaded()
	case Sticky:
		return f.engines[rand.NewPCG(r.Session, r.Session).Uint64()%uint64(len(f.engines))]
	case CacheAware:
		return f.bestCached(r)
	}
	return f.engines[f.turn]
}

func (f *Fleet) leastLoaded() *Engine {
	best := f.engines[f.turn]
	for i := range f.engines {
		if e := f.engines[(f.turn+i)%len(f.engines)]; e.load < best.load {
			best = e
		}
	}
	return best
}

func (f *Fleet) bestCached(r Request) *Engine {
	best := f.leastLoaded()
	limit := max(best.load+maxExtraLoad, int(float64(best.load)*maxLoadRatio))
	longest, _ := best.cache.Match(r.Segments)
	for _, e := range f.engines {
		if e == best || e.load > limit {
			continue
		}
		n, _ := e.cache.Match(r.Segments)
		if float64(n) >= minMatch*float64(r.Prompt) && (n > longest || n == longest && e.load < best.load) {
			best, longest = e, n
		}
	}
	return best
}

// Next returns when Advance next has work to do, which may yield no event, or [Never].
func (f *Fleet) Next() time.Duration { return f.due[0].due }

// Advance plays up to and including the given time, and appends what happened to events, in order of time.
func (f *Fleet) Advance(to time.Duration, events []Event) []Event {
	for e := f.due[0]; e.due <= to && e.due != Never; e = f.due[0] {
		events = e.Advance(e.due, events)
		f.reorder(e)
	}
	return events
}

// reorder must follow every change to an engine.
func (f *Fleet) reorder(e *Engine) {
	e.due = e.Next()
	heap.Fix(&f.due, e.index)
}

// byNext is a heap of a fixed set of engines, so that an event costs little more in a large fleet.
type byNext []*Engine

func (h byNext) Len() int      { return len(h) }
func (h byNext) Swap(a, b int) { h[a], h[b] = h[b], h[a]; h[a].index, h[b].index = a, b }
func (h byNext) Push(any)      {}
func (h byNext) Pop() any      { return nil }
func (h byNext) Less(a, b int) bool {
	return h[a].due < h[b].due || h[a].due == h[b].due && h[a].replica < h[b].replica
}
