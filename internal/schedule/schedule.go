// Package schedule decides when each session starts and when each of its turns is due. It is a state machine
// with no clock and no goroutine, so it gives the same answers in real time and in virtual time.
//
// A driver takes every session through these calls, passing times that count from the start of the run:
//
//	Start    returns a session that has arrived and has a slot
//	Queue    puts the session's next turn in the queue
//	Next     returns the session when that turn is due, and the driver sends it
//	Ended    notes the end of the turn; the driver then calls Queue again, or
//	Finish   ends the session, and frees the slot if it was the last of its task
//	Spawn    returns the children of a turn that ended OK, which the driver queues in the same way
//
// NextStart and NextDue say how long the driver may sleep. A Schedule is not safe for concurrent use.
package schedule

import (
	"math"
	"time"

	"example.com/parley/dataset"
)

// Never is the time of something that only another call can bring about.
const Never = time.Duration(math.MaxInt64)

// failureBackoff keeps a slot empty after a failed turn, so that one 429 does not set off many more.
const failureBackoff = time.Second

// Config is the shape of a load. session.Load documents the fields of the same names.
type Config struct {
	Concurrency int
	RampUp      time.Duration
	Rate        float64
	Seed        uint64
	Even        bool
	Initial     int
	Speedup     float64 // above 0
	Delay       func(think time.Duration) time.Duration

	Duration       time.Duration
	MinTurns       int
	Warmup         time.Duration
	WarmupSessions int
	WarmupRequests int

	// This shard has every Shards-th slot from Shard on, and the sessions that Plays accepts.
	Shard, Shards int
	Plays         func(ordinal int) bool
}

// Schedule is the state of one run.
type Schedule struct {
	config   Config
	arrivals arrivals
	slots    slots
	warmup   warmup
	queue    timeQueue[*Session] // by the time that the next turn is due

	live      int // tasks that hold a slot
	measured  int // turns that have ended, warm-up aside
	stopped   bool
	expiredAt time.Duration // when Config.Duration stopped the run, or 0
}

// Session is a session that has started.
type Session struct {
	dataset.Session
	Ordinal int           // its task's place in the source
	Sent    int           // how many of Turns have been sent
	Ready   time.Duration // when it got its slot or was spawned, and later when its last reply ended

	due    time.Duration
	waited time.Duration // for its slot
	warmup bool          // the turn in flight went out while the warm-up was being extended
	failed bool          // a turn of its own failed, or a child that it awaited did
	links
}

// Outcome is how a sent turn ended.
type Outcome int

// The outcomes of a turn. Any but OK ends its session.
const (
	OK Outcome = iota
	Failed
	Cancelled
)

// Action is what the driver does with a session that Next returns.
type Action int

// After any action but Send, the driver finishes the session.
const (
	Send Action = iota
	Skip        // Its unsent turns were planned, but an awaited child failed or the run was stopped.
	Drop        // Config.Duration is over, so its unsent turns are not planned.
)

// Timing is what the schedule knows of a sent turn.
type Timing struct {
	Due    time.Duration // when it should have been sent
	Delay  time.Duration // its think time, capped and scaled
	Idle   time.Duration // from the end of the last reply to the send
	Wait   time.Duration // for a slot
	Warmup bool

	Awaited string // the child from whose end the think time counted, if any
}

// New returns the schedule of src, at time 0.
func New(src dataset.Source, config Config) *Schedule {
	s := &Schedule{config: config, arrivals: newArrivals(src, config), slots: newSlots(config), warmup: newWarmup(config)}
	if s.slots.none() {
		s.arrivals.ordinal = src.Len()
	}
	return s
}

// NextStart returns when Start will have a session, unless a turn ends before then.
func (s *Schedule) NextStart(now time.Duration) time.Duration {
	next := s.arrivals.peek()
	if s.stopped || next == nil {
		return Never
	}
	return max(next.at, s.slots.nextFree(now), s.warmup.earliestStart(next.ordinal))
}

// Start returns the next session if it can start by now, or else nil.
func (s *Schedule) Start(now time.Duration) *Session {
	s.checkDeadline(now)
	ready := s.NextStart(now)
	if ready > now {
		return nil
	}
	next := s.arrivals.pop()
	s.slots.take(now)
	s.live++
	session := &Session{Session: next.session, Ordinal: next.ordinal, Ready: ready, links: links{task: &task{live: 1}}}
	if next.openLoop {
		session.waited = ready - next.at
	}
	s.warmup.started(session)
	return session
}

// Queue schedules the session's next turn, for the later of its timestamp and the end of its think time.
// A turn that awaits children enters the queue once they have finished. It is an error to await any other session.
func (s *Schedule) Queue(session *Session) error {
	if err := session.await(session.Turns[session.Sent].Await); err != nil {
		return err
	}
	s.queueIfReady(session)
	return nil
}

func (s *Schedule) queueIfReady(session *Session) {
	if session.pending > 0 {
		return
	}
	turn := session.Turns[session.Sent]
	session.due = session.thinksFrom() + s.config.delay(turn)
	if turn.At != nil {
		session.due = max(session.due, s.config.offset(*turn.At))
	}
	if session.failed {
		session.due = 0
	}
	s.queue.push(session.due, session)
}

// NextDue returns when Next should be called again, unless a turn ends or is queued before then.
func (s *Schedule) NextDue() time.Duration { return min(s.queue.earliest(), s.deadline()) }

// Next returns a queued session whose turn is due by now, or nil. Once the run has stopped, all are due.
func (s *Schedule) Next(now time.Duration) (*Session, Action) {
	s.checkDeadline(now)
	if s.queue.Len() == 0 || !s.stopped && s.queue.earliest() > now {
		return nil, Drop
	}
	session := s.queue.pop()
	switch {
	case session.failed || s.stopped && !s.expired():
		return session, Skip
	case s.stopped:
		return session, Drop
	}
	session.Sent++
	session.warmup = s.warmup.extended()
	return session, Send
}

// Ended notes that the session's turn was sent and ended at these times.
func (s *Schedule) Ended(session *Session, sent, ended time.Duration, outcome Outcome) Timing {
	timing := Timing{
		Due: session.due, Delay: s.config.delay(session.Turns[session.Sent-1]), Idle: sent - session.Ready,
		Wait: session.waited, Warmup: s.warmup.covers(session, sent),
	}
	s.warmup.ended(session, ended)
	if outcome != Cancelled && !timing.Warmup {
		s.measured++
	}
	if session.joined != nil {
		timing.Awaited = session.joined.ID
	}
	session.Ready, session.waited, session.joined, session.failed = ended, 0, nil, outcome == Failed
	return timing
}

// Finish ends the session. That may queue a parent that awaits it, or free its task's slot.
func (s *Schedule) Finish(session *Session, now time.Duration) {
	session.finished = true
	if session.awaited {
		session.Parent.join(session)
		session.Parent.pending--
		s.queueIfReady(session.Parent)
	}
	task := session.task
	task.failed = task.failed || session.failed
	if task.live--; task.live > 0 {
		return
	}
	if task.failed {
		now += failureBackoff
	}
	s.live--
	s.slots.release(now)
}

// Stop ends the run early: no session starts and no turn is sent from here on.
func (s *Schedule) Stop() { s.stopped = true }

// Done reports whether every session that will ever start has finished.
func (s *Schedule) Done() bool { return s.live == 0 && (s.stopped || s.arrivals.peek() == nil) }

func (s *Schedule) expired() bool { return s.expiredAt > 0 }

// Backlog returns how many sessions had arrived but had no slot when Config.Duration stopped the run.
func (s *Schedule) Backlog() int {
	if !s.expired() || s.config.Concurrency == 0 {
		return 0
	}
	return s.arrivals.countBefore(s.expiredAt)
}

func (s *Schedule) deadline() time.Duration {
	if s.stopped || s.config.Duration == 0 || s.measured < s.config.MinTurns {
		return Never
	}
	return s.warmup.postpone(s.config.Duration)
}

func (s *Schedule) checkDeadline(now time.Duration) {
	if now >= s.deadline() {
		s.stopped, s.expiredAt = true, now
	}
}

func (c Config) delay(turn dataset.Turn) time.Duration {
	if turn.Think == nil {
		return 0
	}
	return c.Delay(*turn.Think)
}

// offset returns how long after the start of the run a turn's timestamp falls.
func (c Config) offset(at time.Duration) time.Duration { return Scale(at, 1/c.Speedup) }

// Scale multiplies d by factor, up to a hundred years, so that no factor makes a time overflow.
func Scale(d time.Duration, factor float64) time.Duration {
	const longest = 100 * 365 * 24 * time.Hour
	return time.Duration(math.Round(min(float64(d)*factor, float64(longest))))
}
