package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/parley/dataset"
)

// OnClock returns the sessions of a trace in the order of their starts, with the first at time 0.
// The period is how long one pass takes: from the first start to the last, and one mean gap more.
func OnClock(src dataset.Source) (sorted dataset.Source, period time.Duration) {
	c := onClock{src: src, starts: make([]start, src.Len()), origin: math.MaxInt64}
	var last time.Duration
	for i := range c.starts {
		c.starts[i].session = i
		for n, turn := range src.At(i).Turns {
			if turn.At == nil {
				continue
			}
			if n == 0 {
				c.starts[i].at = *turn.At
			}
			c.origin, last = min(c.origin, *turn.At), max(last, c.starts[i].at)
		}
	}
	slices.SortStableFunc(c.starts, func(a, b start) int { return cmp.Compare(a.at, b.at) })
	if span := last - c.origin; span > 0 && src.Len() > 1 {
		return c, span + span/time.Duration(src.Len()-1)
	}
	return c, time.Second // sessions that all start at once give no period
}

type onClock struct {
	src    dataset.Source
	starts []start
	origin time.Duration
}

type start struct {
	session int
	at      time.Duration
}

func (c onClock) Len() int { return len(c.starts) }

func (c onClock) At(i int) dataset.Session {
	s := shift(c.src.At(c.starts[i].session), -c.origin)
	if s.Turns[0].At == nil {
		s.Turns[0].At = new(time.Duration(0))
	}
	return s
}

// shift returns a copy of s with its timestamps moved.
func shift(s dataset.Session, by time.Duration) dataset.Session {
	s.Turns = slices.Clone(s.Turns)
	for n, turn := range s.Turns {
		if turn.At != nil {
			s.Turns[n].At = new(*turn.At + by)
		}
	}
	return s
}

// OffClock returns the sessions of a trace without their timestamps.
// Where a turn has no think time, the gap since the turn before becomes it.
func OffClock(src dataset.Source) dataset.Source { return offClock{Source: src} }

// StartsOnClock is OffClock, but each session's first turn keeps its timestamp.
func StartsOnClock(src dataset.Source) dataset.Source { return offClock{Source: src, keepFirst: true} }

type offClock struct {
	dataset.Source
	keepFirst bool
}

func (o offClock) At(i int) dataset.Session {
	s := o.Source.At(i)
	timed := s.Turns
	s.Turns = slices.Clone(timed)
	var last *time.Duration
	for n, turn := range timed {
		if n > 0 || !o.keepFirst {
			s.Turns[n].At = nil
		}
		if turn.Think == nil && turn.At != nil && last != nil {
			s.Turns[n].Think = new(max(*turn.At-*last, 0))
		}
		if turn.At != nil {
			last = turn.At
		} else if last != nil && turn.Think != nil {
			last = new(*last + *turn.Think)
		}
	}
	return s
}

// HeldByClock counts the later turns of src, and those of them whose timestamp, divided by speedup,
// comes no sooner than their think time ends. Unless a reply is slow, such a think time has no effect.
func HeldByClock(src dataset.Source, speedup float64, delay func(time.Duration) time.Duration) (held, later int) {
	for i := range src.Len() {
		var due float64 // seconds, if replies took no time
		for n, turn := range src.At(i).Turns {
			if turn.Think != nil {
				due += delay(*turn.Think).Seconds()
			}
			if n > 0 {
				later++
			}
			if turn.At != nil && turn.At.Seconds()/speedup >= due {
				if due = turn.At.Seconds() / speedup; n > 0 {
					held++
				}
			}
		}
	}
	return held, later
}
