package schedule

import (
	"math/rand/v2"
	"time"

	"example.com/parley/dataset"
)

// arrivals yields this shard's sessions in order. Their times follow from the start alone, so they do not slow down with the server.
type arrivals struct {
	src    dataset.Source
	config Config
	random *rand.Rand

	ordinal int      // of the first session that peek has not reached
	seconds float64  // when that session arrives under Config.Rate
	next    *arrival // what peek found
}

type arrival struct {
	session  dataset.Session
	ordinal  int
	at       time.Duration
	openLoop bool // if false, the session arrives whenever a slot is free
}

func newArrivals(src dataset.Source, config Config) arrivals {
	const stream = 0xa77
	return arrivals{src: src, config: config, random: rand.New(rand.NewPCG(config.Seed, stream))}
}

// peek returns the next arrival, or nil if there is none.
func (a *arrivals) peek() *arrival {
	for ; a.next == nil && a.ordinal < a.src.Len(); a.advance() {
		if !a.config.Plays(a.ordinal) {
			continue
		}
		session := a.src.At(a.ordinal)
		a.next = &arrival{session: session, ordinal: a.ordinal}
		if len(session.Turns) > 0 && session.Turns[0].At != nil {
			a.next.at, a.next.openLoop = a.config.offset(*session.Turns[0].At), true
		} else if a.config.Rate > 0 {
			a.next.at, a.next.openLoop = Scale(time.Second, a.seconds), true
		}
	}
	return a.next
}

func (a *arrivals) pop() *arrival {
	next := a.peek()
	a.next = nil
	return next
}

// advance moves on by one session. Every shard draws every arrival, so that together they keep the whole run's schedule.
func (a *arrivals) advance() {
	a.ordinal++
	switch {
	case a.config.Rate == 0 || a.ordinal <= a.config.Initial:
	case a.config.Even:
		a.seconds += 1 / a.config.Rate
	default:
		a.seconds += a.random.ExpFloat64() / a.config.Rate
	}
}

// countBefore consumes and counts the arrivals before t.
func (a *arrivals) countBefore(t time.Duration) (n int) {
	const most = 1_000_000 // An absurd rate must not hold up the report.
	for ; n < most; n++ {
		if next := a.pop(); next == nil || !next.openLoop || next.at >= t {
			break
		}
	}
	return n
}
