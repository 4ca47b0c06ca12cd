package session

import (
	"context"
	"sync"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/schedule"
)

// Run plays the sessions of src against e, in order, and passes emit one Record for each planned
// turn. Calls of emit never overlap. A failed turn is a Record, not an error. A session's children are
// played in its slot, so Load counts tasks.
//
// Run stops early when ctx is done, when emit or Prepare fails, or after 10 seconds of nothing but
// connect failures, and returns that cause. Turns in flight are then cancelled and the rest of
// their sessions skipped; other sessions are not planned.
func Run(ctx context.Context, src dataset.Source, load Load, e Endpoint, emit func(Record) error) error {
	if err := load.check(); err != nil {
		return err
	}
	r := newRunner(ctx, src, load, e, emit)
	defer r.abort(nil)
	r.timer = time.AfterFunc(schedule.Never, r.tick)
	defer r.timer.Stop()
	defer context.AfterFunc(r.ctx, r.tick)()

	opened := r.startSessions()
	if load.Shard.Count > 1 {
		skip(e, src.Len()-opened)
	}
	return r.end()
}

func newRunner(ctx context.Context, src dataset.Source, load Load, e Endpoint, emit func(Record) error) *runner {
	ctx, abort := context.WithCancelCause(ctx)
	return &runner{
		ctx: ctx, abort: abort, endpoint: e, load: load, start: time.Now(), emit: emit, outage: outage{endpoint: e},
		schedule: schedule.New(src, load.config()), players: map[*schedule.Session]*player{}, changed: make(chan struct{}, 1),
	}
}

// end reports the sessions that never got a slot, and returns why the run stopped early, or nil.
func (r *runner) end() error {
	var backlog int
	r.update(func(time.Duration) { backlog = r.schedule.Backlog() })
	if backlog > 0 && r.load.Queued != nil {
		r.load.Queued(backlog)
	}
	return context.Cause(r.ctx)
}

// runner drives a schedule.Schedule with the real clock. Run's goroutine starts the sessions, and each turn gets
// a goroutine when it is due. A session has none while it thinks: the garbage collector would scan
// thousands of idle stacks, and hold up the reading of replies.
type runner struct {
	ctx     context.Context
	abort   context.CancelCauseFunc
	load    Load
	start   time.Time
	changed chan struct{}   // tells startSessions to look at the schedule again
	virtual VirtualEndpoint // if set, RunVirtual drives the schedule instead

	mu       sync.Mutex
	schedule *schedule.Schedule
	players  map[*schedule.Session]*player
	timer    *time.Timer // calls tick when the next turn is due

	openMu   sync.Mutex
	endpoint Endpoint

	emitMu sync.Mutex
	emit   func(Record) error
	outage outage
}

// startSessions starts each session when the schedule allows, and returns once all have finished.
// It returns how far into the source it came.
func (r *runner) startSessions() (opened int) {
	var pace pacer
	timer := time.NewTimer(schedule.Never)
	defer timer.Stop()
	for {
		var s *schedule.Session
		var done bool
		r.update(func(now time.Duration) {
			if s = r.schedule.Start(now); s == nil {
				done = r.schedule.Done()
				timer.Reset(r.schedule.NextStart(now) - now)
			}
		})
		switch {
		case done:
			return opened
		case s == nil:
			select {
			case <-timer.C:
			case <-r.changed:
			}
		default:
			pace.pause(r.start.Add(s.Ready))
			p := &player{runner: r, session: s, conversation: r.open(s.ID, s.Ordinal-opened)}
			opened = s.Ordinal + 1
			go p.prepare()
		}
	}
}

// open opens a conversation, after passing over so many sessions of other shards.
func (r *runner) open(id string, skipped int) Conversation {
	r.openMu.Lock()
	defer r.openMu.Unlock()
	skip(r.endpoint, skipped)
	return r.endpoint.Open(id)
}

// update applies a change to the schedule, and then sends the turns that are due.
func (r *runner) update(change func(now time.Duration)) {
	if r.virtual != nil {
		change(r.virtual.Now().Sub(r.start))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		r.schedule.Stop()
	}
	now := time.Since(r.start)
	change(now)
	for s, action := r.schedule.Next(now); s != nil; s, action = r.schedule.Next(now) {
		if p := r.dequeue(s); action == schedule.Send {
			go p.send()
		} else {
			go p.finish(action == schedule.Skip)
		}
	}
	r.timer.Reset(r.schedule.NextDue() - now)
}

func (r *runner) dequeue(s *schedule.Session) *player {
	p := r.players[s]
	delete(r.players, s)
	return p
}

// tick tells the schedule that time has passed, or that the run was cancelled.
func (r *runner) tick() {
	r.update(func(time.Duration) {})
	r.notify()
}

func (r *runner) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *runner) record(rec Record) {
	r.emitMu.Lock()
	defer r.emitMu.Unlock()
	if err := r.emit(rec); err != nil {
		r.abort(err)
	}
	if err := r.outage.check(rec); err != nil {
		r.abort(err)
	}
}
