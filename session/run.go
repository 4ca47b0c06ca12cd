package session

import (
	"context"
	"sync"
	"time"

	"example.com/parley/dataset"
)

// restAfterFailure keeps a slot empty after a failed turn, so that one 429 starts no storm.
const restAfterFailure = time.Second

// Run plays the sessions of src against e, in order, and passes emit one Record for each planned
// turn. Calls of emit never overlap. A failed turn is a Record, not an error.
//
// Run stops early when ctx is done or when emit or Prepare fails, and returns that cause. Turns in
// flight are then cancelled and the rest of their sessions skipped; other sessions are not planned.
func Run(ctx context.Context, src dataset.Source, load Load, e Endpoint, emit func(Record) error) error {
	if err := load.check(); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &runner{load: load, start: time.Now(), abort: abort, emit: emit}
	r.dispatch(ctx, src, e)
	return context.Cause(ctx)
}

// runner is the state that the sessions of one run share.
type runner struct {
	load  Load
	start time.Time
	abort context.CancelCauseFunc

	mu   sync.Mutex
	emit func(Record) error
}

// dispatch starts each session when it is due and has a slot, and waits for them all.
func (r *runner) dispatch(ctx context.Context, src dataset.Source, e Endpoint) {
	var live sync.WaitGroup
	defer live.Wait()
	starting, allStarted := context.WithCancel(ctx)
	defer allStarted()

	slots := newSlots(r.start, r.load, src.Len())
	var pace pacer
	for i := range src.Len() {
		s := src.At(i)
		free, ok := slots.take(starting)
		if !ok {
			return
		}
		pace.pause(free)
		if starting.Err() != nil {
			return
		}
		p := &player{runner: r, ordinal: i, session: s, conversation: e.Open(s.ID), ready: free}
		live.Go(func() {
			if failed := p.play(ctx); failed {
				sleepUntil(starting, time.Now().Add(restAfterFailure))
			}
			slots.give(time.Now())
		})
	}
}

func (r *runner) record(rec Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.emit(rec); err != nil {
		r.abort(err)
	}
}
