package session

import (
	"math/rand/v2"
	"time"

	"example.com/parley/dataset"
)

// arrivals says when sessions are due. The times follow from the start alone, so they do not slow down with the server.
type arrivals struct {
	start   time.Time
	load    Load
	random  *rand.Rand
	seconds float64 // of the next arrival of load.Rate
}

func newArrivals(start time.Time, load Load) *arrivals {
	const stream = 0xa77
	return &arrivals{start: start, load: load, random: rand.New(rand.NewPCG(load.Seed, stream))}
}

// next returns when s is due. In a closed loop, open is false: s is due whenever a slot is free.
func (a *arrivals) next(s dataset.Session) (due time.Time, open bool) {
	defer a.pass()
	switch {
	case len(s.Turns) > 0 && s.Turns[0].At != nil:
		return a.start.Add(a.load.offset(*s.Turns[0].At)), true
	case a.load.Rate > 0:
		return a.start.Add(scale(time.Second, a.seconds)), true
	}
	return a.start, false
}

// pass moves on by one session. Every shard draws every arrival, so that together they keep the whole run's schedule.
func (a *arrivals) pass() {
	switch {
	case a.load.Rate == 0:
	case a.load.Even:
		a.seconds += 1 / a.load.Rate
	default:
		a.seconds += a.random.ExpFloat64() / a.load.Rate
	}
}

// countDue counts this shard's sessions of src, from that ordinal on, that were due before t.
func (a *arrivals) countDue(src dataset.Source, from int, t time.Time) (n int) {
	const most = 1_000_000 // so that an absurd rate cannot hold up the report
	for i := from; i < src.Len() && n < most; i++ {
		if !a.load.Plays(i) {
			a.pass()
			continue
		}
		if due, open := a.next(src.At(i)); !open || !due.Before(t) {
			break
		}
		n++
	}
	return n
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
