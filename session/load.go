package session

import (
	"cmp"
	"errors"
	"time"

	"example.com/parley/internal/schedule"
)

// Load says how sessions are played.
//
// A session is due at the time in its first turn's At, which must not fall from one session to the
// next; without one, at the next arrival of Rate; and without either, as soon as a slot is free.
// A later turn is due at the later of its At and the end of the last reply plus its think time.
type Load struct {
	// Concurrency caps the live sessions; 0 is no cap. A session holds its slot while it thinks.
	Concurrency int
	// RampUp opens the slots evenly over this time.
	RampUp time.Duration

	// Rate is how many sessions arrive in a second, as a Poisson process drawn from Seed.
	Rate float64
	Seed uint64
	// Even spaces the arrivals of Rate evenly instead.
	Even bool
	// Initial is how many sessions are there at the start, before the first arrival of Rate.
	Initial int
	// Speedup divides each At; 0 is 1.
	Speedup float64

	// MaxDelay caps each think time, before DelayRatio; 0 is no cap.
	MaxDelay time.Duration
	// DelayRatio multiplies each think time; nil is 1, and 0 means no waiting.
	DelayRatio *float64

	// Duration is when sending stops; 0 is never. Turns in flight then finish, and unsent ones get no Record.
	Duration time.Duration
	// MinTurns puts off the end of Duration until this many turns have ended, warm-up aside.
	MinTurns int
	// Queued, if not nil, is told how many sessions were due but had no slot when sending stopped. They get no Record.
	Queued func(sessions int)

	// Warmup marks the turns sent in this opening time as warm-up.
	Warmup time.Duration
	// WarmupSessions marks the first turn of this many sessions as warm-up too. If those that are due
	// within Warmup outlast it, Warmup and Duration both grow until the last of them has ended.
	WarmupSessions int
	// WarmupRequests marks this many sessions at the head of the Source as warm-up, in a closed loop. The rest take
	// over their slots one by one, so measuring starts under a running load. Warmup and Duration count from then.
	WarmupRequests int

	// Shard plays only a share of the run that the other fields describe.
	Shard Shard
}

// Delay returns how long a think time lasts under this load.
func (l Load) Delay(think time.Duration) time.Duration {
	if l.MaxDelay > 0 {
		think = min(think, l.MaxDelay)
	}
	if l.DelayRatio == nil {
		return think
	}
	return schedule.Scale(think, *l.DelayRatio)
}

func (l Load) config() schedule.Config {
	return schedule.Config{
		Concurrency: l.Concurrency, RampUp: l.RampUp, Rate: l.Rate, Seed: l.Seed, Even: l.Even, Initial: l.Initial,
		Speedup: cmp.Or(l.Speedup, 1), Delay: l.Delay, Duration: l.Duration, MinTurns: l.MinTurns,
		Warmup: l.Warmup, WarmupSessions: l.WarmupSessions, WarmupRequests: l.WarmupRequests,
		Shard: l.Shard.Index, Shards: l.Shard.stride(), Plays: l.Plays,
	}
}

func (l Load) check() error {
	if min(l.Concurrency, l.Initial, l.MinTurns, l.WarmupSessions, l.WarmupRequests) < 0 || min(l.RampUp, l.MaxDelay, l.Duration, l.Warmup) < 0 ||
		!(min(l.Rate, l.Speedup) >= 0) || l.DelayRatio != nil && !(*l.DelayRatio >= 0) {
		return errors.New("session: no field of Load may be negative")
	}
	if l.Shard.Count < 0 || l.Shard.Index < 0 || l.Shard.Index >= l.Shard.stride() {
		return errors.New("session: Shard.Index must be from 0 to below Shard.Count")
	}
	return nil
}
