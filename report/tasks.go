package report

import (
	"cmp"
	"slices"

	"example.com/parley/session"
)

// Tasks says which tasks the task metrics cover. A task is a root session together with all that it spawns.
type Tasks struct {
	Count   int `json:"count"`    // those that finished with every turn ok, and had no turn in the warm-up
	LeftOut int `json:"left_out"` // all others that have a record

	Measured []Task `json:"-"` // the Count tasks, in order of start
}

// Task holds the figures of one task.
type Task struct {
	Session      int     // as in its records
	StartS       float64 // its first send, after Summary.FirstSent
	LatencyMS    float64
	ServerTimeMS float64
}

// role is what a turn is to its task.
type role uint8

const (
	laterTurn    role = iota // of a root
	firstTurn                // the first request of a task
	subAgentTurn             // any turn of a child
)

func roleOf(r *session.Record) role {
	switch {
	case r.ParentID != "" || r.ParentTurn > 0:
		return subAgentTurn
	case startsSession(r):
		return firstTurn
	}
	return laterTurn
}

// taskCollector keeps what the rows do not say about tasks.
type taskCollector struct {
	folders      []taskFolder
	excluded     []int32 // as in taskFolder, for the folder that is being read
	severalTurns bool    // in any task
}

// taskFolder holds one folder's tasks apart from the others', since shards number their warm-up tasks alike.
type taskFolder struct {
	end      int     // of its rows
	excluded []int32 // in order, the tasks with a turn that was not ok, was warm-up or was resumed
	whole    bool    // nothing could have cut the run short, so a task without TaskTurns has finished
}

func (c *taskCollector) add(r *session.Record) {
	c.severalTurns = c.severalTurns || r.Turn > 1 || r.TaskTurns > 1 || roleOf(r) == subAgentTurn
	if r.Status != session.OK || r.Warmup || r.Resumed {
		c.excluded = append(c.excluded, int32(r.Session))
	}
}

// endFolder ends a folder after so many rows in all.
func (c *taskCollector) endFolder(rows int, run Run, complete bool) {
	slices.Sort(c.excluded)
	whole := complete && run.Stopped == "" && run.Load.DurationMS == 0
	c.folders, c.excluded = append(c.folders, taskFolder{rows, slices.Compact(c.excluded), whole}), nil
}

// summarize takes the rows in the order in which they were added. It returns nil if no task has several turns.
func (c *taskCollector) summarize(rows []row, firstSend int64) *Tasks {
	if !c.severalTurns {
		return nil
	}
	firstTurns := 0
	for i := range rows {
		if rows[i].role == firstTurn {
			firstTurns++
		}
	}
	tasks, start := &Tasks{Measured: make([]Task, 0, firstTurns)}, 0
	for _, folder := range c.folders {
		folder.addTo(tasks, rows[start:folder.end], firstSend)
		start = folder.end
	}
	slices.SortFunc(tasks.Measured, func(a, b Task) int { return cmp.Or(cmp.Compare(a.StartS, b.StartS), cmp.Compare(a.Session, b.Session)) })
	tasks.Count = len(tasks.Measured)
	return tasks
}

func (f taskFolder) addTo(tasks *Tasks, rows []row, firstSend int64) {
	order := make([]int32, 0, len(rows))
	for i := range rows {
		if _, excluded := slices.BinarySearch(f.excluded, rows[i].task); !excluded {
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(rows[a].task, rows[b].task), cmp.Compare(rows[a].sent, rows[b].sent))
	})
	tasks.LeftOut += len(f.excluded)
	for len(order) > 0 {
		var seen, planned int32
		var busy int64
		task, span, begun := rows[order[0]].task, noWindow, false
		for ; len(order) > 0 && rows[order[0]].task == task; order = order[1:] {
			r := &rows[order[0]]
			seen, planned, begun = seen+1, max(planned, r.taskTurns), begun || r.role == firstTurn
			busy += max(0, r.ended-max(r.sent, span.to))
			span = span.widen(r.sent, r.ended)
		}
		if seen == planned || planned == 0 && begun && f.whole {
			tasks.Measured = append(tasks.Measured, Task{int(task), seconds(span.from - firstSend), float64(span.to-span.from) / 1e3, float64(busy) / 1e3})
		} else {
			tasks.LeftOut++
		}
	}
}

// addTaskMetrics describes the tasks that started between two times, in seconds after the first send. tasks may be nil.
func (ws workspace) addTaskMetrics(metrics Metrics, tasks *Tasks, fromS, toS float64) {
	for _, m := range definitions {
		if m.ofTask == nil || tasks == nil {
			continue
		}
		values := ws[:0]
		for _, t := range tasks.Measured {
			if fromS <= t.StartS && t.StartS <= toS {
				values = append(values, m.ofTask(t))
			}
		}
		if len(values) > 0 {
			metrics[m.Key] = describe(m.Unit, values)
		}
	}
}
