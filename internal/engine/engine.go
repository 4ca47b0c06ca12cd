package engine

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"example.com/parley/internal/kvcache"
)

// Request is a request as a server sees it.
type Request struct {
	ID             int    // comes back in its events
	Session        uint64 // what sticky routing goes by
	Prompt, Output int    // tokens; less than 1 counts as 1

	// Segments describe the prompt and then the reply, which is cached too. The tokens beyond them
	// take room in the cache, but no other request shares them. The engine reads the slice until the request ends.
	Segments []kvcache.Segment
	// Cached is how many prompt tokens are known to be cached, for replaying a measured request without Segments.
	Cached int
}

// Kind says what happened to a request.
type Kind int

// A request gets FirstToken and then Done, or else Rejected.
const (
	FirstToken Kind = iota
	Done
	Rejected // its prompt and reply exceed KVTokens, so it could never run
)

// Event is something that a client would see.
type Event struct {
	Kind    Kind
	ID      int
	At      time.Duration
	Cached  int // prompt tokens that the cache served
	Replica int // in a Fleet, counted from 0
}

// Never is what Next returns when there is nothing to do.
const Never = time.Duration(math.MaxInt64)

// Job is a submitted request.
type Job struct {
	request Request
	engine  *Engine
	state   state
	visible time.Duration // when it reaches the scheduler
	order   int           // of admission
	lease   kvcache.Lease

	queued    bool
	cached    int
	computed  int // tokens of the context that were cached or have been read
	generated int // as of when it last began or stopped decoding
	lastStep  int // the decode step that ends it
	index     int // in Engine.decoding
}

type state int

const (
	waiting state = iota
	reading
	decoding
	ended
)

// Replica returns which engine of a Fleet got the request, counted from 0.
func (j *Job) Replica() int { return j.engine.replica }

// Queued reports whether the request has had to wait for a place in the batch, or for KV memory.
func (j *Job) Queued() bool { return j.queued }

// context returns how many tokens j needs in KV memory.
func (j *Job) context() int { return j.request.Prompt + j.generated }

// Engine is one server. It serves first come, first served, and the times that it is given must never go back.
type Engine struct {
	params Params
	cache  kvcache.Cache

	fleet   *Fleet // or nil
	replica int
	index   int           // in Fleet.due
	due     time.Duration // what Next last told the fleet

	waiting  []*Job // may hold cancelled jobs
	reading  []*Job // in order of admission
	decoding byLastStep
	load     int // jobs that have not ended
	serial   int // counts submissions and admissions

	private int // tokens in KV memory that are under no lease
	context int // tokens that the decoding jobs hold
	steps   int // decode steps so far

	now         time.Duration
	fullAt      time.Duration // when a limit last kept a job waiting
	run         run
	interrupted run // a decode step that a serial prefill has stopped
	events      []Event
}

// New returns an idle engine at time 0. The Params must pass [Params.Check].
func New(p Params) *Engine {
	for _, limit := range []*int{&p.MaxBatch, &p.StepTokens, &p.KVTokens} {
		if *limit == 0 {
			*limit = math.MaxInt / 2
		}
	}
	if !p.SerialPrefill {
		p.MaxBatch = min(p.MaxBatch, p.StepTokens) // Every running request takes a token of each step.
	}
	return &Engine{params: p, fullAt: -1}
}

// Load returns how many requests are waiting or running.
func (e *Engine) Load() int { return e.load }

// Submit sends a request at the given time. Events up to then are kept for the next Advance.
func (e *Engine) Submit(at time.Duration, r Request) *Job {
	e.play(at)
	r.Prompt, r.Output = max(r.Prompt, 1), max(r.Output, 1)
	j := &Job{request: r, engine: e}
	if r.Prompt+r.Output > e.params.KVTokens {
		j.state = ended
		e.emit(Rejected, j)
		return j
	}
	e.serial++
	j.request.Segments = e.complete(r)
	j.visible = after(e.now, e.params.OverheadMs+e.params.LagSteps*e.run.firstMs)
	e.waiting = append(e.waiting, j)
	e.load++
	if len(e.waiting) == 1 {
		e.stopFor(j)
	}
	return j
}

// complete returns segments that cover the whole request, or none if there is no cache.
func (e *Engine) complete(r Request) []kvcache.Segment {
	if e.params.CacheTokens == 0 {
		return nil
	}
	rest := r.Prompt + r.Output
	for _, s := range r.Segments {
		rest -= s.Tokens
	}
	if rest <= 0 {
		return r.Segments
	}
	const unlikely = 0xa5c3_96e1 << 32 // keeps these keys apart from a caller's small numbers
	return append(slices.Clip(r.Segments), kvcache.Segment{Key: unlikely + uint64(e.serial), Tokens: rest})
}

// Cancel hangs up at the given time, and returns how many tokens had been generated. No later event follows.
func (j *Job) Cancel(at time.Duration) (generated int) {
	e := j.engine
	if e.fleet != nil {
		defer e.fleet.reorder(e)
	}
	e.play(at)
	if j.state == ended {
		return j.generated
	}
	j.queued = j.queued || j.state == waiting && j.visible <= e.fullAt
	e.settle()
	e.remove(j)
	j.state = ended
	e.load--
	return j.generated
}

// Next returns when Advance next has work to do, which may yield no event, or [Never].
func (e *Engine) Next() time.Duration {
	if len(e.events) > 0 {
		return e.events[0].At
	}
	return e.next()
}

func (e *Engine) next() time.Duration {
	if e.run.steps > 0 {
		return e.run.end
	}
	if j := e.head(); j != nil {
		return max(j.visible, e.now)
	}
	return Never
}

// Advance plays up to and including the given time, and appends what happened to events, in order of time.
func (e *Engine) Advance(to time.Duration, events []Event) []Event {
	e.play(to)
	events = append(events, e.events...)
	e.events = e.events[:0]
	return events
}

func (e *Engine) play(to time.Duration) {
	for t := e.next(); t <= to && t != Never; t = e.next() {
		e.now = t
		e.finishRun()
		e.startRun()
	}
	if to != Never {
		e.now = max(e.now, to)
	}
}

// head returns the first waiting job, or nil.
func (e *Engine) head() *Job {
	for len(e.waiting) > 0 {
		if j := e.waiting[0]; j.state != ended {
			return j
		}
		e.pop()
	}
	return nil
}

func (e *Engine) pop() { e.waiting[0], e.waiting = nil, e.waiting[1:] }

// remove takes a job out of the batch and frees its memory. What it computed stays cached.
func (e *Engine) remove(j *Job) {
	switch j.state {
	case reading:
		e.reading = slices.DeleteFunc(e.reading, func(other *Job) bool { return other == j })
	case decoding:
		heap.Remove(&e.decoding, j.index)
		j.generated = j.request.Output - (j.lastStep - e.steps)
		j.computed = j.context()
		e.context -= j.context()
	default:
		return
	}
	e.hold(j)
	e.private -= j.context() - j.lease.Tokens()
	e.cache.Release(&j.lease)
	j.state = waiting
}

// hold puts what a running job has computed in the cache, where others can share it.
func (e *Engine) hold(j *Job) {
	before := j.lease.Tokens()
	e.cache.Hold(&j.lease, j.request.Segments, j.computed)
	e.private -= j.lease.Tokens() - before
}

func (e *Engine) emit(kind Kind, j *Job) {
	e.events = append(e.events, Event{kind, j.request.ID, e.now, j.cached, e.replica})
}

// byLastStep is a heap of decoding jobs, so that a step costs the same at any batch size.
type byLastStep []*Job

func (h byLastStep) Len() int           { return len(h) }
func (h byLastStep) Less(a, b int) bool { return h[a].lastStep < h[b].lastStep }
func (h byLastStep) Swap(a, b int)      { h[a], h[b] = h[b], h[a]; h[a].index, h[b].index = a, b }
func (h *byLastStep) Push(x any)        { j := x.(*Job); j.index = len(*h); *h = append(*h, j) }
func (h *byLastStep) Pop() any {
	last := len(*h) - 1
	j := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return j
}
