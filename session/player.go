package session

import (
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/internal/schedule"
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
	if err := p.conversation.Prepare(s.Turns[s.Sent]); err != nil {
		p.abort(err)
		p.finish(true)
		return
	}
	p.update(func(time.Duration) {
		p.players[s] = p
		p.schedule.Queue(s)
	})
}

// send sends the prepared turn and records it.
func (p *player) send() {
	s := p.session
	rec := p.newRecord(s.Sent - 1)
	rec.Result = p.conversation.Send(p.ctx)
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
	if rec.Status == OK {
		p.prepare()
	} else {
		p.finish(true)
	}
}

// finish ends the session. If its unsent turns were planned, each gets a Record.
func (p *player) finish(planned bool) {
	s := p.session
	for n := s.Sent; planned && n < len(s.Turns); n++ {
		p.record(p.newRecord(n))
	}
	p.conversation.Close()
	p.update(func(now time.Duration) { p.schedule.Finish(s, now) })
	p.notify()
}

// newRecord returns the Record of Turns[n], which counts as skipped until it is sent.
func (p *player) newRecord(n int) Record {
	s := p.session
	return Record{Session: s.Ordinal, SessionID: s.ID, Status: Skipped, Turn: s.Played + n + 1, Resumed: n == 0 && s.Played > 0}
}

func (p *player) setTiming(rec *Record, t schedule.Timing) {
	rec.SentAt, rec.Warmup = rec.Sent.UTC().Format(TimeLayout), t.Warmup
	rec.WaitMS = new(millis.Of(t.Wait))
	lag := rec.Sent.Sub(p.start) - t.Due
	if rec.ConnectMS != nil {
		lag -= millis.Duration(*rec.ConnectMS)
	}
	rec.LagMS = new(millis.Of(max(lag, 0)))
	if s := p.session; s.Sent > 1 {
		think := s.Turns[s.Sent-1].Think
		rec.DelayMS, rec.IdleMS = new(millis.Of(t.Delay)), new(millis.Of(t.Idle))
		rec.DelayCapped = p.load.MaxDelay > 0 && think != nil && *think >= p.load.MaxDelay
	}
}
