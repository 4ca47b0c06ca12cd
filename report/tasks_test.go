package report

import (
	"slices"
	"strings"
	"testing"

	"example.com/parley/session"
)

// team is a task of 1,000 ms. Requests are in flight from 0 to 100, 150 to 600 and 700 to 1,000 ms after startMS.
func team(ordinal int, startMS float64) []session.Record {
	records := []session.Record{
		okTurn(1, startMS, 100), okTurn(1, startMS+150, 200), okTurn(2, startMS+400, 200), okTurn(1, startMS+200, 250), okTurn(2, startMS+700, 300),
	}
	for i, id := range []string{"lead", "a", "a", "b", "lead"} {
		if records[i].Session, records[i].SessionID = ordinal, id; id != "lead" {
			records[i].ParentID, records[i].ParentTurn = "lead", 1
		}
	}
	records[0].TaskTurns, records[4].AwaitedID = len(records), "a"
	return records
}

func TestTaskMetricsCoverOnlyWholeTasks(t *testing.T) {
	cut, failed, warm, resumed, single := team(1, 0)[:4], team(2, 0), team(3, 0), team(4, 0), okTurn(1, 50, 40)
	failed[3].Status, warm[0].Warmup, resumed[0].Resumed = session.Failed, true, true
	single.Session, single.TaskTurns = 5, 1
	records := append(slices.Concat(team(0, 0), cut, failed, warm, resumed), single)
	for range 2 {
		s := summarize(t, Run{}, records...)
		want := []Task{{0, 0, 1000, 850}, {5, 0.05, 40, 40}}
		if s.Tasks.Count != 2 || s.Tasks.LeftOut != 4 || !slices.Equal(s.Tasks.Measured, want) {
			t.Errorf("got %+v", s.Tasks)
		}
		near(t, "latency", s.Metrics[TaskLatency].Avg, 520)
		near(t, "server time", s.Metrics[TaskServerTime].Avg, 445)
		slices.Reverse(records)
	}
}

func TestTasksOfRecordsWithoutTaskTurns(t *testing.T) {
	records := []session.Record{okTurn(1, 0, 100), okTurn(2, 300, 100)}
	if s := summarize(t, Run{}, records...); s.Metrics[TaskLatency].Avg != 400 || s.Metrics[TaskServerTime].Avg != 200 || s.Format != 1 {
		t.Errorf("a whole run: got %+v, format %d", s.Tasks, s.Format)
	}
	if s := summarize(t, Run{Load: Load{DurationMS: 500}}, records...); s.Tasks.Count != 0 || s.Tasks.LeftOut != 1 {
		t.Errorf("a run with a duration: got %+v", s.Tasks)
	}
	if s := summarize(t, Run{}, records[0]); s.Tasks != nil {
		t.Errorf("single requests: got %+v", s.Tasks)
	}
}

func TestSubAgentsAreKeptApartFromRoots(t *testing.T) {
	var records []session.Record
	for i := range 10 {
		records = append(records, team(i, float64(1000*i))...)
	}
	s := summarize(t, Run{}, records...)
	got := []int{s.Sessions, s.SubAgents, s.Turns[0].Count, s.Turns[1].Count, s.SubAgentTurns[0].Count, s.SubAgentTurns[1].Count}
	if want := []int{30, 20, 10, 10, 20, 10}; !slices.Equal(got, want) {
		t.Errorf("counts are %v, want %v", got, want)
	}
	near(t, "the roots' first turn", s.Turns[0].Metrics[RequestLatency].Avg, 100)
	near(t, "the steady window", s.Steady.DurationS, 9)
	near(t, "steady task latency", s.Steady.Metrics[TaskLatency].Avg, 1000)
	var ids []string
	var latencies []float64
	must(t, s.EachSession(func(id string, m Metrics) error {
		ids, latencies = append(ids, id), append(latencies, m[RequestLatency].Max)
		return nil
	}))
	if len(ids) != 30 || !slices.Equal(ids[:3], []string{"lead", "a", "b"}) || !slices.Equal(latencies[:3], []float64{300, 200, 250}) {
		t.Errorf("sessions are %v, with %v", ids, latencies)
	}
}

func TestFormatChangesWithTheFirstChildEvenIfKilled(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, Run{})
	must(t, err)
	for i, r := range team(0, 0)[:2] {
		must(t, w.Add(r))
		if run, err := readRun(dir); err != nil || run.Format != i+1 {
			t.Errorf("after record %d the format is %d: %v", i+1, run.Format, err)
		}
	}
	must(t, w.Close(""))
}

func TestATaskThatWasNeverSentIsLeftOutOnce(t *testing.T) {
	records := team(0, 0)
	for turn := range 3 {
		records = append(records, session.Record{Session: 1, Turn: turn + 1, Status: session.Skipped})
	}
	if s := summarize(t, Run{}, records...); s.Tasks.Count != 1 || s.Tasks.LeftOut != 1 {
		t.Errorf("got %+v", s.Tasks)
	}
}

func TestBacklogCountsTasksAndNotSubAgents(t *testing.T) {
	var records []session.Record
	for i := range 10 {
		records = append(records, team(i, float64(1000*i))...)
	}
	records[0].WaitMS = new(900.0) // This is 1 of 10 tasks, but only 1 of 30 sessions.
	found := summarize(t, Run{}, records...).Findings
	if len(found) != 1 || found[0].Code != "backlog" || !strings.HasPrefix(found[0].Message, "1 of 10 ") {
		t.Errorf("got %+v", found)
	}
}

func TestEvictionComparesSubAgentsOnlyWithSubAgents(t *testing.T) {
	// Turns that come soon all hit, and turns that come late all miss.
	evicted := func(isChild func(i int) bool) bool {
		var records []session.Record
		for i := range 400 {
			r := okTurn(2, float64(1000*i), 100)
			r.IdleMS, r.PromptTokens, r.ReusableTokens, r.CachedTokens = new(500.0), new(9100), new(9000), new(9000)
			if i%2 == 0 {
				r.IdleMS, r.CachedTokens = new(30_000.0), new(0)
			}
			if isChild(i) {
				r.ParentID, r.ParentTurn = "lead", 1
			}
			records = append(records, r)
		}
		return strings.Contains(joinedCodes(summarize(t, Run{}, records...)), "cache_evicted")
	}
	if evicted(func(i int) bool { return i%2 == 1 }) {
		t.Error("idle time was blamed, though only roots pause and only roots miss")
	}
	if !evicted(func(int) bool { return true }) {
		t.Error("eviction among sub-agents went unnoticed")
	}
}
