package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/report"
	"example.com/parley/session"
)

// run holds the figures of one run, over its steady window or the whole of it.
type run struct {
	metrics              report.Metrics
	turns, subAgentTurns []report.Turn
	series               map[string]series

	ok                        int // turns
	pacedShare                float64
	cachedShare, liveSessions *float64
}

// timeSpan is a span of time, in seconds after its first send.
type timeSpan struct{ from, to float64 }

func (s timeSpan) contains(t float64) bool {
	const rounding = 1e-7 // times are whole microseconds
	return s.from-rounding <= t && t <= s.to+rounding
}

func readRun(s *report.Summary, steady bool, metrics []string) (run, error) {
	r := run{metrics: s.Metrics, cachedShare: s.CachedShare}
	r.turns, r.subAgentTurns = turnRows(s, s.Turns, s.Ranges), turnRows(s, s.SubAgentTurns, s.SubAgentRanges)
	t := recordScan{summary: s, metrics: metrics, window: timeSpan{0, math.Inf(1)}, points: map[string][]point{}, lifetimes: map[int]timeSpan{}, firstMeasured: math.Inf(1)}
	if steady {
		r.metrics, r.cachedShare = s.Steady.Metrics, s.Steady.CachedShare
		r.turns, r.subAgentTurns = turnRows(s, s.Steady.Turns, s.Steady.Ranges), turnRows(s, s.Steady.SubAgentTurns, s.Steady.SubAgentRanges)
		t.window = timeSpan{s.Steady.StartS, s.Steady.StartS + s.Steady.DurationS}
	}
	r.metrics = applicableMetrics(s, r.metrics)
	if err := s.EachRecord(t.add); err != nil {
		return r, err
	}
	t.addTasks()
	r.series = map[string]series{}
	users := 0
	if closedLoop(s.Run.Load) {
		users = max(1, s.Run.Load.Concurrency)
	}
	for key, points := range t.points {
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
		// The turns of a task with sub-agents come in bursts, so they are correlated for as long as the task lasts.
		span := r.metrics[report.RequestLatency]
		if task, has := r.metrics[report.TaskLatency]; has && (s.SubAgents > 0 || slices.Contains(taskTimings, key)) {
			span = task
		}
		var correlationS float64
		if span.Distribution != nil {
			correlationS = span.P50 / 1000
		}
		r.series[key] = series{points, correlationS, users}
	}
	r.ok, r.pacedShare = t.ok, float64(t.paced)/float64(max(t.later, 1))
	r.liveSessions = t.liveSessions(steady)
	return r, nil
}

// turnRows returns the rows of a table by turn: the ranges if there are any.
func turnRows(s *report.Summary, turns, ranges []report.Turn) []report.Turn {
	if ranges != nil {
		turns = ranges
	}
	return mapSlice(turns, func(t report.Turn) report.Turn {
		t.Metrics = applicableMetrics(s, t.Metrics)
		return t
	})
}

// applicableMetrics leaves out the metrics of streams, if the run did not stream.
func applicableMetrics(s *report.Summary, all report.Metrics) report.Metrics {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key string, _ report.Stat) bool { return report.Definition(key).Streamed && !s.Run.Streaming })
	return kept
}

// recordScan gathers what a summary lacks from a run's records, which may come in any order.
type recordScan struct {
	summary *report.Summary
	metrics []string // whose points are gathered, besides those of tasks and failures
	window  timeSpan

	points       map[string][]point
	ok           int              // measured turns in the window
	later, paced int              // turns after a task's first, and those of them that a think time paced
	lifetimes    map[int]timeSpan // of each task, from its first send to its last end

	firstMeasured, lastSent, longestDelay float64
}

func (t *recordScan) add(r *session.Record) {
	if r.Sent.IsZero() {
		return
	}
	at := r.Sent.Sub(t.summary.FirstSent).Seconds()
	t.extendLifetime(r, at)
	if r.Turn > 1 || r.ParentTurn > 0 {
		t.later++
	}
	if pacedByThinking(r) {
		t.paced++
	}
	if r.Warmup {
		return
	}
	t.firstMeasured = min(t.firstMeasured, at)
	// A failure counts wherever it falls, or the steady window could hide it.
	switch r.Status {
	case session.Failed:
		t.points[failureRate] = append(t.points[failureRate], point{at: at, value: 1})
	case session.OK:
		t.points[failureRate] = append(t.points[failureRate], point{at: at})
	}
	if r.Status != session.OK || !t.window.contains(at) {
		return
	}
	t.ok++
	for _, key := range t.metrics {
		metric := report.Definition(key)
		if v, known := metric.Of(r); known && (t.summary.Run.Streaming || !metric.Streamed) {
			t.points[key] = append(t.points[key], point{at, v, turnID{r.Session, r.SessionID, r.Turn}})
		}
	}
}

func (t *recordScan) addTasks() {
	if t.summary.Tasks == nil {
		return
	}
	for _, task := range t.summary.Tasks.Measured {
		if t.window.contains(task.StartS) {
			id := turnID{task: task.Session}
			t.points[report.TaskLatency] = append(t.points[report.TaskLatency], point{task.StartS, task.LatencyMS, id})
			t.points[report.TaskServerTime] = append(t.points[report.TaskServerTime], point{task.StartS, task.ServerTimeMS, id})
		}
	}
}

// pacedByThinking reports whether the turn was due when a think time ended, and not later, at its timestamp.
// A wait for sub-agents hides that, and then the think time is taken to have paced it.
func pacedByThinking(r *session.Record) bool {
	const roundingMS = 1
	ms := func(p *float64) float64 { return *cmp.Or(p, new(0.0)) }
	return ms(r.DelayMS) > 0 && (r.AwaitedID != "" || ms(r.IdleMS)-ms(r.ConnectMS)-ms(r.LagMS) < ms(r.DelayMS)+roundingMS)
}

func (t *recordScan) extendLifetime(r *session.Record, at float64) {
	lifetime, seen := t.lifetimes[r.Session]
	if !seen {
		lifetime.from = at
	}
	end := at + *cmp.Or(r.EndMS, r.LatencyMS, new(0.0))/1000
	t.lifetimes[r.Session] = timeSpan{min(lifetime.from, at), max(lifetime.to, end)}
	t.lastSent = max(t.lastSent, at)
	if r.DelayMS != nil {
		t.longestDelay = max(t.longestDelay, *r.DelayMS/1000)
	}
}

// liveSessions is the mean over time of the tasks that had begun and not ended, which is what a concurrency counts.
func (t *recordScan) liveSessions(steady bool) *float64 {
	s, w := t.summary, t.window
	if !steady {
		w = timeSpan{t.firstMeasured, s.DurationS}
	}
	if s.Run.Load.DurationMS > 0 || study.CutShort(s) {
		// A session that was thinking when the run ended looks like one that had finished.
		if steady && closedLoop(s.Run.Load) {
			return new(float64(s.Run.Load.Concurrency))
		}
		w.to = min(w.to, t.lastSent-t.longestDelay)
	}
	if w.to <= w.from {
		return nil
	}
	var lived float64
	for _, id := range slices.Sorted(maps.Keys(t.lifetimes)) { // in order, for the same sum each time
		lived += max(0, min(t.lifetimes[id].to, w.to)-max(t.lifetimes[id].from, w.from))
	}
	return new(lived / (w.to - w.from))
}

// closedLoop reports whether a session starts only when another ends.
func closedLoop(load report.Load) bool { return load.Rate == 0 && load.Speedup == 0 }

// mapSlice maps each item through of.
func mapSlice[In, Out any](items []In, of func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = of(item)
	}
	return out
}

// meanOf averages a figure over the items that know it.
func meanOf[Item any](items []Item, of func(Item) *float64) *float64 {
	var known []float64
	for _, item := range items {
		if v := of(item); v != nil {
			known = append(known, *v)
		}
	}
	if known == nil {
		return nil
	}
	return new(mean(known))
}

// meanMetrics averages each figure over the runs that have it.
func meanMetrics(runs []report.Metrics) report.Metrics {
	byKey := map[string][]report.Stat{}
	for _, metrics := range runs {
		for key, stat := range metrics {
			byKey[key] = append(byKey[key], stat)
		}
	}
	means := report.Metrics{}
	for key, stats := range byKey {
		means[key] = meanStat(stats)
	}
	return means
}

// meanStat keeps the count of the smallest run, which says how rough the percentiles are.
func meanStat(stats []report.Stat) report.Stat {
	stat := report.Stat{Unit: stats[0].Unit, Avg: mean(mapSlice(stats, func(s report.Stat) float64 { return s.Avg }))}
	if stats[0].Distribution == nil {
		return stat
	}
	figures := func(d *report.Distribution) []*float64 {
		return []*float64{&d.Min, &d.Max, &d.Std, &d.P1, &d.P5, &d.P10, &d.P25, &d.P50, &d.P75, &d.P90, &d.P95, &d.P99}
	}
	stat.Distribution = &report.Distribution{Count: slices.Min(mapSlice(stats, func(s report.Stat) int { return s.Count }))}
	for i, figure := range figures(stat.Distribution) {
		*figure = mean(mapSlice(stats, func(s report.Stat) float64 { return *figures(s.Distribution)[i] }))
	}
	return stat
}

// meanTurns pools the runs' rows for each turn or range of turns.
func meanTurns(runs []run, of func(run) []report.Turn) []report.Turn {
	rows := slices.Concat(mapSlice(runs, of)...)
	order := func(a, b report.Turn) int { return cmp.Or(a.Turn-b.Turn, min(a.LastTurn, 1)-min(b.LastTurn, 1)) }
	slices.SortStableFunc(rows, order)
	pooled := []report.Turn{}
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && order(rows[0], rows[n]) == 0 {
			n++
		}
		pooled, rows = append(pooled, meanTurn(rows[:n])), rows[n:]
	}
	return pooled
}

func meanTurn(rows []report.Turn) report.Turn {
	t := report.Turn{
		Turn:          rows[0].Turn,
		InFlight:      meanOf(rows, func(t report.Turn) *float64 { return t.InFlight }),
		PromptTokens:  meanOf(rows, func(t report.Turn) *float64 { return t.PromptTokens }),
		CachedShare:   meanOf(rows, func(t report.Turn) *float64 { return t.CachedShare }),
		ReusableShare: meanOf(rows, func(t report.Turn) *float64 { return t.ReusableShare }),
		Metrics:       meanMetrics(mapSlice(rows, func(t report.Turn) report.Metrics { return t.Metrics })),
	}
	for _, row := range rows {
		t.LastTurn, t.Count, t.Failed = max(t.LastTurn, row.LastTurn), t.Count+row.Count, t.Failed+row.Failed
	}
	return t
}
