package session

import (
	"context"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/millis"
)

// player plays the turns of one session.
type player struct {
	*runner
	ordinal      int
	session      dataset.Session
	conversation Conversation
	ready        time.Time // when the session got its slot, then when its last reply ended
}

// play reports whether a turn failed.
func (p *player) play(ctx context.Context) (failed bool) {
	defer p.conversation.Close()
	status := OK
	for n, turn := range p.session.Turns {
		rec := Record{Session: p.ordinal, SessionID: p.session.ID, Turn: n + 1, Status: Skipped}
		if status == OK {
			p.playTurn(ctx, turn, &rec)
			status = rec.Status
		}
		p.record(rec)
	}
	return status == Failed
}

// playTurn waits until the turn is due, sends it and fills in rec. It leaves rec as it is if the run stops first.
func (p *player) playTurn(ctx context.Context, turn dataset.Turn, rec *Record) {
	if err := p.conversation.Prepare(turn); err != nil {
		p.abort(err)
		return
	}
	var delay time.Duration
	if turn.Think != nil {
		delay = p.load.Delay(*turn.Think)
	}
	due := p.ready.Add(delay)
	if !sleepUntil(ctx, due) {
		return
	}

	rec.Result = p.conversation.Send(ctx)
	switch {
	case rec.Error == nil:
		rec.Status = OK
	case ctx.Err() != nil:
		rec.Status, rec.Error = Cancelled, nil
	default:
		rec.Status = Failed
	}

	rec.SentAt = rec.Sent.UTC().Format(TimeLayout)
	rec.WaitMS = new(0.0)
	lag := rec.Sent.Sub(due)
	if rec.ConnectMS != nil {
		lag -= millis.Duration(*rec.ConnectMS)
	}
	rec.LagMS = new(millis.Of(max(lag, 0)))
	if rec.Turn > 1 {
		rec.DelayMS = new(millis.Of(delay))
		rec.IdleMS = new(millis.Of(rec.Sent.Sub(p.ready)))
	}
	p.ready = rec.Ended
}
