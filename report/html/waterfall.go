package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	maxWaterfallRows  = 30
	maxWaterfallTurns = 100
	maxChainRows      = 12
)

var waterfallKinds = []string{"Request on the critical path", "Wait on the critical path", "Other request"}

// waterfall gathers the turns of one finished task.
type waterfall struct {
	title string
	task  report.Task
	turns []*taskTurn
}

type taskTurn struct {
	id, parent, awaited string
	number, parentTurn  int
	sent, ended         time.Duration // after the task's first send

	critical bool
	waited   time.Duration // since the end of the turn before it on the critical path
}

// newWaterfalls picks the slowest task and a median one.
func newWaterfalls(s *report.Summary) []*waterfall {
	if s.Tasks == nil || len(s.Tasks.Measured) == 0 {
		return nil
	}
	tasks := slices.Clone(s.Tasks.Measured)
	slices.SortStableFunc(tasks, func(a, b report.Task) int { return cmp.Compare(a.LatencyMS, b.LatencyMS) })
	last := len(tasks) - 1
	both := []*waterfall{{title: "Slowest task", task: tasks[last]}, {title: "Median task", task: tasks[last/2]}}
	return both[:min(len(tasks), len(both))]
}

func (w *waterfall) add(r *session.Record, at phases) {
	if r.Session != w.task.Session || r.Warmup {
		return
	}
	start := time.Duration(w.task.StartS * float64(time.Second)).Round(time.Microsecond)
	// The parser's strings may keep their whole line alive.
	w.turns = append(w.turns, &taskTurn{
		id: strings.Clone(r.SessionID), parent: strings.Clone(r.ParentID), awaited: strings.Clone(r.AwaitedID),
		number: r.Turn, parentTurn: r.ParentTurn, sent: at.sent - start, ended: at.ended - start,
	})
}

// criticalPath marks and returns the turns that set the task's length. It goes back from the last
// to end, each time to the turn from whose end the think time counted.
func (w *waterfall) criticalPath() (path []*taskTurn) {
	type key struct {
		id     string
		number int
	}
	turns, lastTurn := map[key]*taskTurn{}, map[string]int{}
	for _, t := range w.turns {
		turns[key{t.id, t.number}], lastTurn[t.id] = t, max(lastTurn[t.id], t.number)
	}
	for t := slices.MaxFunc(w.turns, func(a, b *taskTurn) int { return cmp.Compare(a.ended, b.ended) }); t != nil && !t.critical; {
		before := turns[key{t.id, t.number - 1}]
		if t.awaited != "" {
			before = turns[key{t.awaited, lastTurn[t.awaited]}]
		} else if t.number == 1 {
			before = turns[key{t.parent, t.parentTurn}]
		}
		if t.critical = true; before != nil {
			t.waited = t.sent - before.ended
		}
		path, t = append(path, t), before
	}
	slices.Reverse(path)
	return path
}

func (w *waterfall) section() *page.Section {
	if len(w.turns) == 0 {
		return nil
	}
	slices.SortFunc(w.turns, func(a, b *taskTurn) int {
		return cmp.Or(cmp.Compare(a.sent, b.sent), cmp.Compare(a.id, b.id), cmp.Compare(a.number, b.number))
	})
	path := w.criticalPath()
	section := &page.Section{Title: w.title, Text: w.describe(path)}
	section.Timeline, section.Note = w.timeline()
	if len(path) > maxChainRows {
		section.Note += fmt.Sprintf(" The table shows the %d longest of the path's %s.", maxChainRows, display.Count(len(path), "step"))
	}
	section.Tables = []page.Table{pathTable(path)}
	return section
}

func (t *taskTurn) name() string {
	return fmt.Sprintf("%s, turn %d", excerpt(t.id, maxIDLength), t.number)
}

func (t *taskTurn) length() time.Duration { return t.ended - t.sent }

func inSeconds(d time.Duration) string { return display.Number(d.Seconds(), 2) }

func (w *waterfall) describe(path []*taskTurn) string {
	var requests, waits time.Duration
	for _, t := range path {
		requests, waits = requests+t.length(), waits+t.waited
	}
	longest := slices.MaxFunc(path, func(a, b *taskTurn) int { return cmp.Compare(a.length(), b.length()) })
	return fmt.Sprintf("Task %s took %s s and made %s. Its length was set by a chain of %s, its critical path: %s s at the server, "+
		"and %s s of waits between them, such as think time. The longest request on that path was %s, at %s s.",
		excerpt(w.turns[0].id, maxIDLength), inSeconds(path[len(path)-1].ended), display.Count(len(w.turns), "request"),
		display.Count(len(path), "request"), inSeconds(requests), inSeconds(waits), longest.name(), inSeconds(longest.length()))
}

// timeline has a row for each session. If a task is too large, the critical path goes first, and then the longest requests.
func (w *waterfall) timeline() (timeline *page.Timeline, note string) {
	turns := slices.Clone(w.turns)
	slices.SortStableFunc(turns, func(a, b *taskTurn) int {
		switch {
		case a.critical == b.critical:
			return cmp.Compare(b.length()+b.waited, a.length()+a.waited)
		case a.critical:
			return -1
		}
		return 1
	})
	rows, shown := map[string][]page.Span{}, 0
	for _, t := range turns {
		if shown == maxWaterfallTurns || rows[t.id] == nil && len(rows) == maxWaterfallRows {
			continue
		}
		shown++
		request := page.Span{Kind: 2, From: t.sent.Seconds(), To: t.ended.Seconds(), Note: t.name()}
		if t.critical {
			request.Kind = 0
		}
		rows[t.id] = append(rows[t.id], request)
		if t.waited > 0 {
			rows[t.id] = append(rows[t.id], page.Span{Kind: 1, From: (t.sent - t.waited).Seconds(), To: request.From, Faint: true, Note: "Before " + t.name()})
		}
	}
	if shown < len(turns) {
		note = fmt.Sprintf("The chart shows %d of %s: the critical path first, and then the longest.", shown, display.Count(len(turns), "request"))
	}
	first := map[string]int{}
	for i, t := range slices.Backward(w.turns) {
		first[t.id] = i
	}
	timeline = &page.Timeline{X: timeAxis(0), Label: "Sessions, in order of start", Kinds: waterfallKinds}
	timeline.X.Label = "Time since the task's start"
	for _, id := range slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return first[a] - first[b] }) {
		const maxNameLength = 16
		timeline.Rows, timeline.Names = append(timeline.Rows, rows[id]), append(timeline.Names, excerpt(id, maxNameLength))
	}
	return timeline, note
}

func pathTable(path []*taskTurn) page.Table {
	steps := bottomK[int]{limit: maxChainRows}
	for i, t := range path {
		steps.offer(rank{-(t.waited + t.length()).Seconds(), uint64(i)}, func() int { return i })
	}
	table := page.Table{{"Critical path", "Follows", "Wait before (s)", "Sent at (s)", "Request (s)"}}
	for _, i := range slices.Sorted(slices.Values(steps.items)) {
		t, follows := path[i], "its previous turn"
		switch {
		case i == 0:
			follows = "the task's start"
		case t.awaited != "":
			follows = "the end of " + excerpt(t.awaited, maxIDLength)
		case t.number == 1:
			follows = "its spawn by " + path[i-1].name()
		}
		table = append(table, []string{t.name(), follows, inSeconds(t.waited), inSeconds(t.sent), inSeconds(t.length())})
	}
	return table
}
