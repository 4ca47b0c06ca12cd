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

// taskCollector keeps the requests of a task only until all its records have come.
type taskCollector struct {
	open         map[int]openTask
	finished     [][]finishedTask // in chunks, so that growing copies nothing
	count        int
	severalTurns bool // in any task
}

type openTask struct {
	requests      []window
	planned, seen int32 // planned is 0 until a record tells it
	begun         bool  // its first turn is among the records
	leftOut       bool
}

type finishedTask struct {
	session int
	window
	busy int64 // microseconds with a request in flight
}

func (c *taskCollector) add(r *session.Record) {
	role := roleOf(r)
	c.severalTurns = c.severalTurns || r.Turn > 1 || r.TaskTurns > 1 || role == subAgentTurn
	t, known := c.open[r.Session]
	if !known {
		c.count++
	}
	t.seen++
	t.planned, t.begun = max(t.planned, int32(r.TaskTurns)), t.begun || role == firstTurn
	if t.leftOut = t.leftOut || r.Status != session.OK || r.Warmup || r.Resumed; t.leftOut {
		t.requests = nil
	} else {
		t.requests = append(t.requests, inFlight(r))
	}
	if t.seen == t.planned {
		c.finish(r.Session, t)
		delete(c.open, r.Session)
		return
	}
	if c.open == nil {
		c.open = map[int]openTask{}
	}
	c.open[r.Session] = t
}

func (c *taskCollector) finish(session int, t openTask) {
	if t.leftOut {
		return
	}
	slices.SortFunc(t.requests, func(a, b window) int { return cmp.Compare(a.from, b.from) })
	done := finishedTask{session: session, window: noWindow}
	for _, r := range t.requests {
		done.busy += max(0, r.to-max(r.from, done.to))
		done.window = done.widen(r.from, r.to)
	}
	const chunk = 1024
	if n := len(c.finished); n == 0 || len(c.finished[n-1]) == chunk {
		c.finished = append(c.finished, make([]finishedTask, 0, chunk))
	}
	last := &c.finished[len(c.finished)-1]
	*last = append(*last, done)
}

// endFolder closes the tasks that are still open, since shards number their warm-up tasks alike.
// Records without TaskTurns show a finished task only if nothing could have cut the run short.
func (c *taskCollector) endFolder(run Run, complete bool) {
	if complete && run.Stopped == "" && run.Load.DurationMS == 0 {
		for session, t := range c.open {
			if t.planned == 0 && t.begun {
				c.finish(session, t)
			}
		}
	}
	c.open = nil
}

// summarize returns nil if no task has several turns. It frees the collector's memory.
func (c *taskCollector) summarize(firstSend int64) *Tasks {
	defer func() { *c = taskCollector{} }()
	if !c.severalTurns {
		return nil
	}
	count := 0
	for _, chunk := range c.finished {
		count += len(chunk)
	}
	measured := make([]Task, 0, count)
	for _, chunk := range c.finished {
		for _, t := range chunk {
			measured = append(measured, Task{t.session, seconds(t.from - firstSend), float64(t.to-t.from) / 1e3, float64(t.busy) / 1e3})
		}
	}
	slices.SortFunc(measured, func(a, b Task) int { return cmp.Or(cmp.Compare(a.StartS, b.StartS), cmp.Compare(a.Session, b.Session)) })
	return &Tasks{Count: count, LeftOut: c.count - count, Measured: measured}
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
