package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/parley/dataset"
)

// SortByStart returns the sessions of a trace in the order of their starts, with the first at time 0.
// The period is how long one pass takes: from the first start to the last, and one mean gap more.
func SortByStart(src dataset.Source) (sorted dataset.Source, period time.Duration) {
	type start struct {
		session int
		at      time.Duration
	}
	starts := make([]start, src.Len())
	origin, last := time.Duration(math.MaxInt64), time.Duration(0)
	for i := range starts {
		starts[i].session = i
		for n, turn := range src.At(i).Turns {
			if turn.At == nil {
				continue
			}
			if n == 0 {
				starts[i].at = *turn.At
			}
			origin, last = min(origin, *turn.At), max(last, starts[i].at)
		}
	}
	slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(a.at, b.at) })
	period = time.Second // Sessions that all start at once give no period.
	if span := last - origin; span > 0 && len(starts) > 1 {
		period = span + span/time.Duration(len(starts)-1)
	}
	return view{len(starts), func(i int) dataset.Session {
		s := shift(src.At(starts[i].session), -origin)
		s.Turns[0].At = cmp.Or(s.Turns[0].At, new(time.Duration))
		return s
	}}, period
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

// DropTimestamps returns the sessions of a trace without their timestamps.
// Where a turn has no think time, the gap since the turn before becomes it.
func DropTimestamps(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session { return dropTimestamps(src.At(i), false) }}
}

// KeepFirstTimestamps is DropTimestamps, but each session's first turn keeps its timestamp.
func KeepFirstTimestamps(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session { return dropTimestamps(src.At(i), true) }}
}

func dropTimestamps(s dataset.Session, keepFirst bool) dataset.Session {
	timed := s.Turns
	s.Turns = slices.Clone(timed)
	var last *time.Duration
	for n, turn := range timed {
		if n > 0 || !keepFirst {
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

// HeldByTimestamps counts the later turns of src, and those of them whose timestamp, divided by speedup,
// comes no sooner than their think time ends. Unless a reply is slow, such a think time has no effect.
func HeldByTimestamps(src dataset.Source, speedup float64, delay func(time.Duration) time.Duration) (held, later int) {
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
