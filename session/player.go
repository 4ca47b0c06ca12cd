package session

import (
	"fmt"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/schedule"
	"example.com/parley/internal/task"
)

// player plays one session: prepare, then send when the schedule says so, for each turn, and last finish.
type player struct {
	*runner
	session      *schedule.Session
	conversation Conversation
}

// prepare encodes the next turn before its think time, so that the work is off the clock, and queues it.
func (p *player) prepare() {
	s := p.session
	if s.Sent == len(s.Turns) {
		p.finish(false)
		return
	}
	err := p.conversation.Prepare(s.Turns[s.Sent])
	if err == nil {
		p.update(func(time.Duration) {
			if err = p.schedule.Queue(s); err == nil {
				p.players[s] = p
			}
		})
	}
	if err != nil {
		p.abort(err)
		p.finish(true)
	}
}

// send sends the prepared turn and records it.
func (p *player) send() {
	if !p.endTurn(p.conversation.Send(p.ctx)) {
		return
	}
	if children := p.spawn(); len(children) > 0 {
		ready := p.start.Add(p.session.Ready)
		go func() {
			var pace pacer
			for _, child := range children {
				pace.pause(ready)
				go child.prepare()
			}
		}()
	}
	p.prepare()
}

// endTurn records the turn in flight, and reports whether the session goes on.
func (p *player) endTurn(result Result) bool {
	s := p.session
	rec := p.newRecord(s.Sent - 1)
	rec.Result = result
	outcome := schedule.OK
	switch {
	case rec.Error == nil:
		rec.Status = OK
	case p.ctx.Err() != nil:
		rec.Status, rec.Error, outcome = Cancelled, nil, schedule.Cancelled
	default:
		rec.Status, outcome = Failed, schedule.Failed
	}
	var timing schedule.Timing
	p.update(func(time.Duration) {
		timing = p.schedule.Ended(s, rec.Sent.Sub(p.start), rec.Ended.Sub(p.start), outcome)
	})
	if s.Ordinal < p.load.WarmupRequests {
		p.notify() // Slots that the warm-up left empty may open now.
	}
	p.setTiming(&rec, timing)
	p.record(rec)
	if rec.Status != OK {
		p.skipChildren(s.Session, s.Sent-1)
		p.finish(true)
	}
	return rec.Status == OK
}

// spawn opens the children of the turn that has just ended.
func (p *player) spawn() []*player {
	s := p.session
	if len(s.Turns[s.Sent-1].Spawn) == 0 {
		return nil
	}
	var sessions []*schedule.Session
	p.update(func(time.Duration) { sessions = p.schedule.Spawn(s) })
	children := make([]*player, len(sessions))
	for i, child := range sessions {
		children[i] = &player{runner: p.runner, session: child, conversation: p.openChild(child)}
	}
	return children
}

func (p *player) openChild(child *schedule.Session) Conversation {
	if parent, ok := p.conversation.(Spawner); ok {
		return parent.Spawn(child.ID, child.Fork)
	}
	if child.Fork {
		p.abort(fmt.Errorf("session %q is a fork, but the Endpoint's conversations have no method Spawn", child.ID))
	}
	return p.open(child.ID, 0)
}

// finish ends the session. If its unsent turns were planned, each gets a Record, and so does each turn that they would have spawned.
func (p *player) finish(planned bool) {
	s := p.session
	for n := s.Sent; planned && n < len(s.Turns); n++ {
		p.record(p.newRecord(n))
		p.skipChildren(s.Session, n)
	}
	p.conversation.Close()
	p.update(func(now time.Duration) { p.schedule.Finish(s, now) })
	p.notify()
}

// skipChildren records as skipped all that parent.Turns[n] would have spawned.
func (p *player) skipChildren(parent dataset.Session, n int) {
	for _, child := range parent.Turns[n].Spawn {
		for i := range child.Turns {
			p.record(Record{
				Session: p.session.Ordinal, SessionID: child.ID, Status: Skipped, Turn: i + 1,
				ParentID: parent.ID, ParentTurn: parent.Played + n + 1,
			})
			p.skipChildren(child, i)
		}
	}
}

// newRecord returns the Record of Turns[n], which counts as skipped until it is sent.
func (p *player) newRecord(n int) Record {
	s := p.session
	rec := Record{Session: s.Ordinal, SessionID: s.ID, Status: Skipped, Turn: s.Played + n + 1, Resumed: n == 0 && s.Played > 0}
	if s.Parent != nil {
		rec.ParentID, rec.ParentTurn = s.Parent.ID, s.Parent.Played+s.ParentTurn+1
	} else if n == 0 {
		rec.TaskTurns = task.Turns(s.Session)
	}
	return rec
}

func (p *player) setTiming(rec *Record, t schedule.Timing) {
	rec.SentAt, rec.Warmup = rec.Sent.UTC().Format(TimeLayout), t.Warmup
	rec.WaitMS = new(millis.Of(t.Wait))
	lag := rec.Sent.Sub(p.start) - t.Due
	if rec.ConnectMS != nil {
		lag -= millis.Duration(*rec.ConnectMS)
	}
	rec.LagMS = new(millis.Of(max(lag, 0)))
	s := p.session
	if s.Sent > 1 {
		rec.IdleMS, rec.AwaitedID = new(millis.Of(t.Idle)), t.Awaited
	}
	if s.Sent > 1 || s.Parent != nil {
		think := s.Turns[s.Sent-1].Think
		rec.DelayMS = new(millis.Of(t.Delay))
		rec.DelayCapped = p.load.MaxDelay > 0 && think != nil && *think >= p.load.MaxDelay
	}
}
