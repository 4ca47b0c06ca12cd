package session

import (
	"context"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/millis"
)

// player plays the turns of one session. It has no goroutine while the session thinks: the garbage
// collector would scan its stack, and with thousands of those it holds up the reading of replies.
type player struct {
	*runner
	ordinal      int
	session      dataset.Session
	conversation Conversation
	done         func(failed bool) // called once, after the last Record

	opens  bool          // its first turn is part of the opening
	waited time.Duration // for a slot
	played int           // turns recorded so far
	ready  time.Time     // when the session got its slot, then when its last reply ended
}

// play plays the turns that are left. At a think time it returns, and another goroutine goes on later.
func (p *player) play(ctx context.Context) {
	for p.played < len(p.session.Turns) {
		turn := p.session.Turns[p.played]
		if err := p.conversation.Prepare(turn); err != nil {
			p.abort(err)
			break
		}
		if due := p.due(turn); time.Until(due) > 0 {
			goAt(p.sending, due, func() {
				if p.playTurn(ctx, turn) {
					p.play(ctx)
				}
			})
			return
		}
		if !p.playTurn(ctx, turn) {
			return
		}
	}
	p.end(false)
}

func (p *player) delay(turn dataset.Turn) time.Duration {
	if turn.Think == nil {
		return 0
	}
	return p.load.Delay(*turn.Think)
}

func (p *player) due(turn dataset.Turn) time.Time {
	due := p.ready.Add(p.delay(turn))
	if turn.At != nil {
		return later(due, p.start.Add(p.load.offset(*turn.At)))
	}
	return due
}

// goAt calls f in a new goroutine at t, or as soon as ctx is done.
func goAt(ctx context.Context, t time.Time, f func()) {
	wait, cancel := context.WithDeadline(ctx, t)
	context.AfterFunc(wait, func() {
		cancel()
		f()
	})
}

// playTurn sends the prepared turn, unless the run has stopped. It ends the session and reports false
// if the turn was not ok.
func (p *player) playTurn(ctx context.Context, turn dataset.Turn) bool {
	if p.timeIsUp() {
		p.played = len(p.session.Turns) // the rest are not planned
		p.end(false)
		return false
	}
	rec := p.nextRecord()
	if ctx.Err() == nil {
		p.send(ctx, turn, &rec)
	}
	p.record(rec)
	if rec.Status != OK {
		p.end(rec.Status == Failed)
	}
	return rec.Status == OK
}

// nextRecord moves on a turn, which counts as skipped until it is sent.
func (p *player) nextRecord() Record {
	p.played++
	return Record{
		Session: p.ordinal, SessionID: p.session.ID, Status: Skipped,
		Turn: p.session.Played + p.played, Resumed: p.played == 1 && p.session.Played > 0,
	}
}

// end skips the turns that are left.
func (p *player) end(failed bool) {
	for p.played < len(p.session.Turns) {
		p.record(p.nextRecord())
	}
	p.conversation.Close()
	p.done(failed)
}

// send sends the prepared turn, and fills in rec.
func (p *player) send(ctx context.Context, turn dataset.Turn, rec *Record) {
	due := p.due(turn)
	opened, _ := p.opening.state()
	rec.Result = p.conversation.Send(ctx)
	if p.opens && p.played == 1 {
		p.endOpeningTurn()
	}
	switch {
	case rec.Error == nil:
		rec.Status = OK
	case ctx.Err() != nil:
		rec.Status, rec.Error = Cancelled, nil
	default:
		rec.Status = Failed
	}

	rec.SentAt = rec.Sent.UTC().Format(TimeLayout)
	rec.Warmup = !opened || p.load.Warmup > 0 && rec.Sent.Sub(p.start) < p.load.Warmup ||
		p.played == 1 && p.ordinal < p.load.WarmupSessions
	rec.WaitMS = new(millis.Of(p.waited))
	lag := rec.Sent.Sub(due)
	if rec.ConnectMS != nil {
		lag -= millis.Duration(*rec.ConnectMS)
	}
	rec.LagMS = new(millis.Of(max(lag, 0)))
	if p.played > 1 {
		rec.DelayMS = new(millis.Of(p.delay(turn)))
		rec.DelayCapped = p.load.MaxDelay > 0 && turn.Think != nil && *turn.Think >= p.load.MaxDelay
		rec.IdleMS = new(millis.Of(rec.Sent.Sub(p.ready)))
	}
	p.ready, p.waited = rec.Ended, 0
}
