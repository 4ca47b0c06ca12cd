package runner

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// driver is session.Run, bound to a server.
type driver func(context.Context, dataset.Source, session.Load, func(session.Record) error) error

// player sends a run's turns to the server, its records to the writer and its progress to the log.
type player struct {
	drive  driver
	live   func() int // may be nil
	writer *report.Writer
	log    io.Writer
}

// play plays the warm-up requests and the sessions. In a closed loop the sessions take over the warm-up's slots
// one by one: after a pause, all would start together and queue, which is what a warm-up is meant to hide.
// A load that follows a clock starts that clock once the warm-up has ended.
func (p player) play(ctx context.Context, cfg Config, plan render.Plan) error {
	if cfg.MaxFailures > 0 {
		p.drive = stopAtFailures(p.drive, cfg.MaxFailures)
	}
	played := 0
	if cfg.Warmup != nil {
		l, n := cfg.Load, cfg.Warmup.Len()
		load := session.Load{Concurrency: l.Concurrency, Rate: l.Rate, Even: l.Even, Seed: l.Seed, Shard: l.Shard, WarmupRequests: n}
		if load.Concurrency == 0 && load.Rate == 0 {
			load.Concurrency = 1
		}
		turns := shardSessions(load, n)
		if l.Concurrency > 0 && l.Rate == 0 && cfg.About.StartAt == nil {
			warnOfShortWarmup(n, min(l.Concurrency, cfg.Source.Len()), p.log)
			cfg.Source, cfg.Load.WarmupRequests = workload.Concat(cfg.Warmup, cfg.Source), n
			if plan.Turns > 0 {
				plan.Turns += turns
			}
		} else {
			if err := p.run(ctx, cfg, cfg.Warmup, load, render.Plan{Turns: turns}, 0); err != nil {
				return err
			}
			played = n
		}
	}
	if at := cfg.About.StartAt; at != nil {
		if err := awaitStart(ctx, *at, p.log); err != nil {
			return err
		}
	}
	if cfg.About.StartAt != nil || cfg.sharded() {
		p.writer.SetStart(time.Now().UTC())
	}
	return p.run(ctx, cfg, cfg.Source, cfg.Load, plan, played)
}

func warnOfShortWarmup(requests, slots int, log io.Writer) {
	if requests < slots {
		display.Note(log, fmt.Sprintf("Warning: the warm-up fills only %d of %d slots, so the rest start together and their queue is measured. "+
			"Raise --warmup-request-count to %[2]d or more.", requests, slots))
	}
}

// run plays src, and numbers its sessions from first.
func (p player) run(ctx context.Context, cfg Config, src dataset.Source, load session.Load, plan render.Plan, first int) error {
	plan.Live, plan.Goodput = p.live, cfg.About.Goodput
	progress := render.StartProgress(p.log, plan)
	defer progress.Stop()
	return p.drive(ctx, src, load, func(rec session.Record) error {
		rec.Session += first
		progress.Add(rec)
		cfg.Metrics.Add(rec)
		return p.writer.Add(rec)
	})
}

// liveCounter counts the open conversations of a Client, and their turns in flight.
type liveCounter struct {
	*endpoint.Client
	open, sending atomic.Int64
}

func (l *liveCounter) run(ctx context.Context, src dataset.Source, load session.Load, emit func(session.Record) error) error {
	return session.Run(ctx, src, load, l, emit)
}

func (l *liveCounter) live() int { return int(l.open.Load()) }

func (l *liveCounter) inFlight() int { return int(l.sending.Load()) }

func (l *liveCounter) Open(id string) session.Conversation {
	l.open.Add(1)
	return countedConversation{l.Client.Open(id), l}
}

type countedConversation struct {
	session.Conversation
	counter *liveCounter
}

// Spawn must be passed on, or a child would lose its parent's history and server.
func (c countedConversation) Spawn(id string, fork bool) session.Conversation {
	c.counter.open.Add(1)
	return countedConversation{c.Conversation.(session.Spawner).Spawn(id, fork), c.counter}
}

func (c countedConversation) Send(ctx context.Context) session.Result {
	c.counter.sending.Add(1)
	defer c.counter.sending.Add(-1)
	return c.Conversation.Send(ctx)
}

func (c countedConversation) Close() {
	c.counter.open.Add(-1)
	c.Conversation.Close()
}

// awaitStart returns at the given time, or at once with a warning if that has passed.
func awaitStart(ctx context.Context, at time.Time, log io.Writer) error {
	wait := time.Until(at)
	if wait < 0 {
		display.Note(log, fmt.Sprintf("Warning: starting %v late for --start-at %s, so the whole schedule of this process is that late. "+
			"Allow more time for start-up, preflight and warm-up.", -wait.Round(time.Millisecond), at.Format(time.RFC3339Nano)))
		return nil
	}
	display.Note(log, fmt.Sprintf("Waiting %v, until %s.", wait.Round(100*time.Millisecond), at.Format(time.RFC3339Nano)))
	select {
	case <-time.After(time.Until(at)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
