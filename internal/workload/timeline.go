package workload

import (
	"time"

	"example.com/parley/dataset"
)

// timeline follows one session of a task through time, by the rules of the schedule.
type timeline[T time.Duration | float64] struct {
	// play returns when a turn ends, given when its think time begins.
	play func(turn dataset.Turn, from T) T

	now      T            // when the session's latest turn ends
	end      T            // when that and all that the session has spawned so far have ended
	children map[string]T // when each child's last turn ends
}

// add plays the session's next turn, and all that it spawns.
func (t *timeline[T]) add(turn dataset.Turn) {
	for _, id := range turn.Await {
		t.now = max(t.now, t.children[id])
	}
	t.now = t.play(turn, t.now)
	t.end = max(t.end, t.now)
	for _, s := range turn.Spawn {
		child := timeline[T]{play: t.play, now: t.now}
		for _, turn := range s.Turns {
			child.add(turn)
		}
		if t.children == nil {
			t.children = map[string]T{}
		}
		t.children[s.ID], t.end = child.now, max(t.end, child.end)
	}
}

// taskEnd returns when the last turn of a task ends, if it starts at 0.
func taskEnd[T time.Duration | float64](root dataset.Session, play func(turn dataset.Turn, from T) T) T {
	t := timeline[T]{play: play}
	for _, turn := range root.Turns {
		t.add(turn)
	}
	return t.end
}
