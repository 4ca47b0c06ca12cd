package bench

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/render"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// stage is where a run's turns, records and progress go.
type stage struct {
	server *liveCounter
	writer *report.Writer
	log    io.Writer
}

// play plays the warm-up and then the sessions. Were they to overlap, the first measured
// turns would meet the cold server all the same, and throughput would miss the warm-up's share of the slots.
// A wait comes between the two, since shards end their warm-ups at different times.
func (s stage) play(ctx context.Context, cfg Config, plan render.Plan) error {
	played := 0
	if cfg.Warmup != nil {
		played = cfg.Warmup.Len()
		l := cfg.Load
		load := session.Load{Concurrency: l.Concurrency, Rate: l.Rate, Even: l.Even, Seed: l.Seed, Shard: l.Shard, WarmupSessions: played}
		if load.Concurrency == 0 && load.Rate == 0 {
			load.Concurrency = 1
		}
		if err := s.run(ctx, cfg.Warmup, load, render.Plan{Turns: ownSessions(load, played)}, 0); err != nil {
			return err
		}
	}
	if at := cfg.About.StartAt; at != nil {
		if err := awaitStart(ctx, *at, s.log); err != nil {
			return err
		}
	}
	if cfg.About.StartAt != nil || cfg.sharded() {
		s.writer.SetStart(time.Now().UTC())
	}
	return s.run(ctx, cfg.Source, cfg.Load, plan, played)
}

// run plays src, and numbers its sessions from first.
func (s stage) run(ctx context.Context, src dataset.Source, load session.Load, plan render.Plan, first int) error {
	plan.Live = s.server.live
	progress := render.StartProgress(s.log, plan)
	defer progress.Stop()
	return session.Run(ctx, src, load, s.server, func(rec session.Record) error {
		rec.Session += first
		progress.Add(rec)
		return s.writer.Add(rec)
	})
}

// liveCounter counts the open conversations of a Client.
type liveCounter struct {
	*endpoint.Client
	open atomic.Int64
}

func (l *liveCounter) live() int { return int(l.open.Load()) }

func (l *liveCounter) Open(id string) session.Conversation {
	l.open.Add(1)
	return countedConversation{l.Client.Open(id), &l.open}
}

type countedConversation struct {
	session.Conversation
	open *atomic.Int64
}

func (c countedConversation) Close() {
	c.open.Add(-1)
	c.Conversation.Close()
}
