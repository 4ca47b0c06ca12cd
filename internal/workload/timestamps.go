package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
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
		root := src.At(i)
		starts[i].session = i
		if len(root.Turns) > 0 && root.Turns[0].At != nil {
			starts[i].at = *root.Turns[0].At
		}
		last = max(last, starts[i].at)
		for s := range task.Sessions(root) {
			for _, turn := range s.Turns {
				if turn.At != nil {
					origin = min(origin, *turn.At)
				}
			}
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

// shift returns a copy of a task with its timestamps moved.
func shift(root dataset.Session, by time.Duration) dataset.Session {
	return task.Map(root, func(s *dataset.Session) {
		for n, turn := range s.Turns {
			if turn.At != nil {
				s.Turns[n].At = new(*turn.At + by)
			}
		}
	})
}

// DropTimestamps returns the sessions of a trace without their timestamps. Where a turn has no think time, the gap
// since the turn before becomes it. That is the spawning turn for a child, and may be an awaited child's last.
func DropTimestamps(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session {
		s, _ := dropTimestamps(src.At(i), nil)
		return s
	}}
}

// KeepFirstTimestamps is DropTimestamps, but each task's first turn keeps its timestamp.
func KeepFirstTimestamps(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session {
		timed := src.At(i)
		s, _ := dropTimestamps(timed, nil)
		s.Turns[0].At = timed.Turns[0].At
		return s
	}}
}

// dropTimestamps takes the time of the turn before s, and returns that of the last turn of s. Nil is unknown.
func dropTimestamps(s dataset.Session, last *time.Duration) (dataset.Session, *time.Duration) {
	s.Turns = slices.Clone(s.Turns)
	children := map[string]*time.Duration{}
	for n := range s.Turns {
		turn := &s.Turns[n]
		for _, id := range turn.Await {
			if end := children[id]; end != nil && (last == nil || *end > *last) {
				last = end
			}
		}
		if turn.Think == nil && turn.At != nil && last != nil {
			turn.Think = new(max(*turn.At-*last, 0))
		}
		if turn.At != nil {
			last, turn.At = turn.At, nil
		} else if last != nil && turn.Think != nil {
			last = new(*last + *turn.Think)
		}
		turn.Spawn = slices.Clone(turn.Spawn)
		for i, child := range turn.Spawn {
			turn.Spawn[i], children[child.ID] = dropTimestamps(child, last)
		}
	}
	return s, last
}

// HeldByTimestamps counts the turns of src that do not start a task, and those of them whose timestamp, divided by speedup,
// comes no sooner than their think time ends. Unless a reply is slow, such a think time has no effect.
func HeldByTimestamps(src dataset.Source, speedup float64, delay func(time.Duration) time.Duration) (held, later int) {
	for i := range src.Len() {
		isLater := 0
		taskEnd(src.At(i), func(turn dataset.Turn, due float64) float64 { // seconds, if replies took no time
			if turn.Think != nil {
				due += delay(*turn.Think).Seconds()
			}
			if turn.At != nil && turn.At.Seconds()/speedup >= due {
				due, held = turn.At.Seconds()/speedup, held+isLater
			}
			later, isLater = later+isLater, 1
			return due
		})
	}
	return held, later
}
