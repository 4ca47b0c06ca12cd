package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/parley/dataset"
)

// restAfterFailure keeps a slot empty after a failed turn, so that one 429 starts no storm.
const restAfterFailure = time.Second

// patience is how long a run goes on while every turn fails to connect.
const patience = 10 * time.Second

// Run plays the sessions of src against e, in order, and passes emit one Record for each planned
// turn. Calls of emit never overlap. A failed turn is a Record, not an error.
//
// Run stops early when ctx is done, when emit or Prepare fails, or after 10 seconds of nothing but
// connect failures, and returns that cause. Turns in flight are then cancelled and the rest of
// their sessions skipped; other sessions are not planned.
func Run(ctx context.Context, src dataset.Source, load Load, e Endpoint, emit func(Record) error) error {
	if err := load.check(); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &runner{load: load, start: time.Now(), abort: abort, emit: emit}
	r.opening.planned = r.start.Add(load.Warmup)
	r.sending, r.stopSending = context.WithCancel(ctx)
	defer r.stopSending()
	if load.Duration > 0 {
		r.deadline = time.AfterFunc(load.Duration, func() { r.timeIsUp() })
		defer r.deadline.Stop()
	}
	r.dispatch(ctx, src, e)
	return context.Cause(ctx)
}

// runner is the state that the sessions of one run share.
type runner struct {
	load        Load
	start       time.Time
	abort       context.CancelCauseFunc
	sending     context.Context // done once nothing more may be sent
	stopSending context.CancelFunc
	measured    atomic.Int64 // turns that have ended, warm-up aside
	opening     opening
	deadline    *time.Timer // nil without Load.Duration

	mu               sync.Mutex
	emit             func(Record) error
	unreachableSince time.Time // zero if the last turn reached the server
}

// dispatch starts each session when it is due and has a slot, and waits for them all.
func (r *runner) dispatch(ctx context.Context, src dataset.Source, e Endpoint) {
	if r.load.idle() {
		skip(e, src.Len())
		return
	}
	var live sync.WaitGroup
	defer live.Wait()
	starting, allStarted := context.WithCancel(r.sending)
	defer allStarted()

	slots := newSlots(r.start, r.load, src.Len())
	arrivals := newArrivals(r.start, r.load)
	var pace pacer
	for i := range src.Len() {
		if !r.load.Plays(i) {
			arrivals.pass()
			skip(e, 1)
			continue
		}
		s := src.At(i)
		due, open := arrivals.next(s)
		if !sleepUntil(starting, due) {
			return
		}
		free, ok := slots.take(starting)
		if !ok {
			if open && r.load.Queued != nil && ctx.Err() == nil {
				r.load.Queued(1 + arrivals.countDue(src, i+1, time.Now()))
			}
			return
		}
		ready := later(due, free)
		pace.pause(ready)
		if starting.Err() != nil {
			return
		}
		p := &player{runner: r, ordinal: i, session: s, conversation: e.Open(s.ID), ready: ready}
		if open {
			p.waited = ready.Sub(due)
		}
		if p.opens = i < r.load.WarmupSessions && len(s.Turns) > 0 && p.delay(s.Turns[0]) <= r.load.Warmup; p.opens {
			r.opening.add()
		}
		p.done = func(failed bool) {
			if failed {
				sleepUntil(starting, time.Now().Add(restAfterFailure))
			}
			slots.give(time.Now())
			live.Done()
		}
		live.Add(1)
		go p.play(ctx)
	}
}

// timeIsUp reports whether Load.Duration is over, and if so wakes whoever waits to send.
func (r *runner) timeIsUp() bool {
	if r.load.Duration == 0 {
		return false
	}
	opened, overrun := r.opening.state()
	up := opened && time.Since(r.start) >= r.load.Duration+overrun && r.measured.Load() >= int64(r.load.MinTurns)
	if up {
		r.stopSending()
	}
	return up
}

// endOpeningTurn gives back to Load.Duration what the opening has taken of it.
func (r *runner) endOpeningTurn() {
	if overrun := r.opening.done(); r.deadline != nil {
		r.deadline.Reset(time.Until(r.start.Add(r.load.Duration + overrun)))
	}
}

func (r *runner) record(rec Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.emit(rec); err != nil {
		r.abort(err)
	}
	if rec.Status == OK || rec.Status == Failed {
		r.watchServer(rec.Error)
		if !rec.Warmup {
			r.measured.Add(1)
			r.timeIsUp()
		}
	}
}

func (r *runner) watchServer(f *Failure) {
	switch {
	case f == nil || f.Kind != KindConnect:
		r.unreachableSince = time.Time{}
	case r.unreachableSince.IsZero():
		r.unreachableSince = time.Now()
	case time.Since(r.unreachableSince) >= patience:
		r.abort(fmt.Errorf("the server seems to be down: nothing but connect failures for %v (%s)", patience, f.Message))
	}
}
