package session

import (
	"context"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/schedule"
)

// VirtualEndpoint is a model of a server, with a clock of its own. Its conversations must be comparable.
// Their Send only submits the turn, and Advance returns the Result.
type VirtualEndpoint interface {
	Endpoint
	Now() time.Time
	// Advance moves the clock on by d, or only to the end of a turn, which it then returns.
	// Once ctx is done, each call fails one turn in flight.
	Advance(ctx context.Context, d time.Duration) (Conversation, Result)
}

// RunVirtual is Run on the clock of e. It never sleeps and starts no goroutine, so equal inputs give equal Records.
func RunVirtual(ctx context.Context, src dataset.Source, load Load, e VirtualEndpoint, emit func(Record) error) error {
	if err := load.check(); err != nil {
		return err
	}
	r := newRunner(ctx, src, load, e, emit)
	defer r.abort(nil)
	r.start, r.virtual = e.Now(), e
	inFlight := map[Conversation]*player{}
	for {
		now := e.Now().Sub(r.start)
		if r.ctx.Err() != nil {
			r.schedule.Stop()
		}
		if s, action := r.schedule.Next(now); s != nil {
			if p := r.dequeue(s); action == schedule.Send {
				inFlight[p.conversation] = p
				p.conversation.Send(r.ctx)
			} else {
				p.finish(action == schedule.Skip)
			}
			continue
		}
		if s := r.schedule.Start(now); s != nil {
			(&player{runner: r, session: s, conversation: e.Open(s.ID)}).prepare()
			continue
		}
		if r.schedule.Done() {
			return r.end()
		}
		c, result := e.Advance(r.ctx, min(r.schedule.NextStart(now), r.schedule.NextDue())-now)
		p := inFlight[c]
		delete(inFlight, c)
		if p != nil && p.endTurn(result) {
			for _, child := range p.spawn() {
				child.prepare()
			}
			p.prepare()
		}
	}
}
