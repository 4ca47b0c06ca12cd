package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

func (c Config) sharded() bool { return c.Load.Shard.Count > 0 }

// ownSessions counts those among the first n sessions that load plays.
func ownSessions(load session.Load, n int) int {
	if load.Shard.Count == 0 {
		return n
	}
	dealt := func(n int) int { return (n + load.Shard.Count - 1 - load.Shard.Index) / load.Shard.Count }
	if slots := load.Concurrency; slots > 0 {
		return n/slots*dealt(slots) + dealt(n%slots)
	}
	return dealt(n)
}

// announceShare says what part of the plan falls to this shard, and returns its turns, or 0 if they are unknown.
func announceShare(v workload.Survey, sampled bool, cfg Config, log io.Writer) int {
	load := cfg.Load
	name := fmt.Sprintf("Shard %d of %d", load.Shard.Index, load.Shard.Count)
	share := "its share of the sessions"
	if cfg.Sample == nil {
		share = display.Count(ownSessions(load, cfg.Source.Len()), "session") + " of those"
	}
	switch slots := ownSessions(load, min(load.Concurrency, cfg.Source.Len())); {
	case load.Concurrency > 0 && slots == 0:
		share = "no session, as the run has fewer at once than it has shards"
	case load.Concurrency > 0:
		share += fmt.Sprintf(", up to %d at once", slots)
	}
	display.Note(log, name+" plays "+share+".")
	if load.Duration > 0 || cfg.Sample != nil {
		return 0
	}
	if sampled {
		return int(float64(v.Turns) / float64(v.Sessions) * float64(ownSessions(load, v.Sessions)))
	}
	return ownTurns(load, cfg.Source)
}

func ownTurns(load session.Load, src dataset.Source) (turns int) {
	for i := range src.Len() {
		if load.Plays(i) {
			turns += len(src.At(i).Turns)
		}
	}
	return turns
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
