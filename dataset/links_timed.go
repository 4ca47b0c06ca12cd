package dataset

import (
	"sort"
	"time"
)

// A log says when each agent's requests ran, but not which request led to which. This file infers that from the times.

// timedRow is a row with the recorded start and end of its request.
type timedRow struct {
	*row
	start, end time.Duration
}

// timedSession is a session as a log recorded it. All the sessions of a task share one clock.
type timedSession struct {
	id    string
	rows  []timedRow    // in order, and at least one
	end   time.Duration // when its parent could use its result
	slack time.Duration // how far rounding may have moved the times of its rows
}

// attach makes children those of parent. Each is spawned by the last turn that ended before it began, or else by the
// first, and awaited by the first turn that started after it ended, if any did. Only the parent's start keeps
// its timestamp, so that the server's speed decides how long the task takes.
func (t *table) attach(parent timedSession, children []timedSession) {
	if len(children) == 0 {
		return
	}
	turns := parent.rows
	parent.dropLaterTimestamps()
	for _, child := range children {
		child.dropLaterTimestamps()
		first := child.rows[0]
		spawn := max(sort.Search(len(turns), func(n int) bool { return turns[n].start > first.start })-1, 0)
		for spawn > 0 && turns[spawn].end-parent.slack > first.start {
			spawn--
		}
		links := t.editLinks(turns[spawn].row)
		links.spawn = append(links.spawn, child.id)
		first.at, first.think = unset, max(first.start-turns[spawn].end, 0)

		join := sort.Search(len(turns), func(n int) bool { return n > spawn && turns[n].start+parent.slack >= child.end })
		if join == len(turns) {
			continue
		}
		links = t.editLinks(turns[join].row)
		links.await = append(links.await, child.id)
		// A recorded think time counts from the turn before, so it includes the child's run.
		turns[join].think = min(turns[join].think, max(turns[join].start-child.end, 0))
	}
}

// dropLaterTimestamps leaves the turns after the first to their think times. One that has none gets the recorded gap.
func (s timedSession) dropLaterTimestamps() {
	for n, r := range s.rows[1:] {
		if r.at = unset; r.think == unset {
			r.think = max(r.start-s.rows[n].end, 0)
		}
	}
}
