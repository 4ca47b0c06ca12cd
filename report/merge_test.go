package report

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// saveShard writes a shard into dir. A run with no start gets the usual one.
func saveShard(t *testing.T, dir string, index, count int, run Run, records ...session.Record) {
	t.Helper()
	run.Shard = &session.Shard{Index: index, Count: count}
	if run.StartedAt.IsZero() {
		run.StartedAt = start
	}
	w, err := Create(filepath.Join(dir, ShardName(*run.Shard)), run)
	must(t, err)
	for _, r := range records {
		must(t, w.Add(r))
	}
	must(t, w.Close(""))
}

func merged(t *testing.T, dir string) *Summary {
	t.Helper()
	s, err := Merge([]string{dir}, false)
	must(t, err)
	return s
}

func messageOf(s *Summary, code string) string {
	for _, f := range s.Findings {
		if f.Code == code {
			return f.Message
		}
	}
	return ""
}

// every makes n sessions of one turn, which start 100 ms apart and take 50 ms.
func every(fromMS float64, n int) (records []session.Record) {
	for i := range n {
		records = append(records, okTurn(1, fromMS+100*float64(i), 50))
	}
	return records
}

func TestMergedPercentilesAreExact(t *testing.T) {
	dir := t.TempDir()
	var all []session.Record
	for latency := 1.0; latency <= 101; latency++ {
		all = append(all, okTurn(1, 0, latency))
	}
	saveShard(t, dir, 0, 3, Run{}, all[:10]...)
	saveShard(t, dir, 1, 3, Run{}, all[10:]...)
	saveShard(t, dir, 2, 3, Run{StartedAt: start.Add(time.Hour)}) // with no sessions, it skews nothing
	s := merged(t, dir)
	near(t, "p50", s.Metrics[RequestLatency].P50, 51)
	near(t, "p99", s.Metrics[RequestLatency].P99, 100)
	if whole := summarize(t, Run{}, all...); !reflect.DeepEqual(s.Metrics, whole.Metrics) {
		t.Errorf("merged %v, want %v", s.Metrics, whole.Metrics)
	}
	if s.Dir != dir || !s.Complete || len(s.Findings) > 0 {
		t.Errorf("folder %s, complete %v, findings %v", s.Dir, s.Complete, s.Findings)
	}
}

func TestShardsAreFoundInEachMachinesFolder(t *testing.T) {
	dir := t.TempDir()
	saveShard(t, filepath.Join(dir, "a", "run"), 0, 2, Run{}, every(0, 1)...)
	saveShard(t, filepath.Join(dir, "b", "run"), 1, 2, Run{}, every(0, 2)...)
	if s := merged(t, dir); s.Counts.OK != 3 {
		t.Errorf("counts %+v", s.Counts)
	}
	file := filepath.Join(dir, "summary.json")
	must(t, os.WriteFile(file, nil, 0o600))
	_, err := Merge([]string{filepath.Join(dir, "a"), filepath.Join(dir, "b"), file}, false)
	must(t, err)
}

func TestOneOverloadedShardIsNamed(t *testing.T) {
	dir, calm, late := t.TempDir(), every(0, 100), every(0, 5)
	for i := range calm {
		calm[i].LagMS = new(1.0)
	}
	for i := range late {
		late[i].LagMS = new(40.0) // too few to move the p90 of all
	}
	saveShard(t, dir, 0, 2, Run{}, calm...)
	saveShard(t, dir, 1, 2, Run{}, late...)
	s := merged(t, dir)
	if got := messageOf(s, "client_overloaded"); !strings.HasPrefix(got, "shard-1-of-2 was overloaded") || s.Shards.Merged[0].Overloaded {
		t.Errorf("finding %q, shards %+v", got, s.Shards.Merged)
	}
}

func TestSteadyIsWhenEveryShardRuns(t *testing.T) {
	for _, load := range []Load{{Concurrency: 2}, {Rate: 20}} {
		dir := t.TempDir()
		saveShard(t, dir, 0, 2, Run{Load: load}, every(0, 101)...)
		saveShard(t, dir, 1, 2, Run{Load: load, StartedAt: start.Add(2 * time.Second)}, every(2000, 101)...)
		s := merged(t, dir)
		near(t, "skew", s.Shards.StartSkewMS, 2000)
		near(t, "steady start", s.Steady.StartS, 2)
		near(t, "steady length", s.Steady.DurationS, 8)
		near(t, "steady throughput", s.Steady.Metrics[RequestThroughput].Avg, 20)
		if got := messageOf(s, "start_skew"); !strings.HasPrefix(got, "shard-1-of-2 started 2s after") {
			t.Errorf("finding %q", got)
		}
	}
}

func TestSteadyEndsWithAKilledShard(t *testing.T) {
	dir, run := t.TempDir(), Run{Load: Load{Rate: 20}}
	saveShard(t, dir, 0, 2, run, every(0, 101)...)
	saveShard(t, dir, 1, 2, run, every(0, 41)...)
	path := filepath.Join(dir, "shard-1-of-2")
	must(t, os.WriteFile(filepath.Join(path, runfolder.TurnsFile), []byte(content(t, path, runfolder.TurnsFile)+`{"sess`), 0o600))
	s := merged(t, dir)
	near(t, "steady length", s.Steady.DurationS, 4)
	near(t, "steady throughput", s.Steady.Metrics[RequestThroughput].Avg, 20)
}

func TestShardsThatDidNotOverlapAreReported(t *testing.T) {
	dir := t.TempDir()
	saveShard(t, dir, 0, 2, Run{}, every(0, 50)...)
	saveShard(t, dir, 1, 2, Run{StartedAt: start.Add(5 * time.Second)}, every(5000, 50)...)
	s := merged(t, dir)
	if got := messageOf(s, "start_skew"); !strings.Contains(got, "shard-0-of-2 had already ended") || s.Steady != nil {
		t.Errorf("finding %q, steady %v", got, s.Steady)
	}
}

func TestAnotherStartIsForeignOnlyWithoutOverlap(t *testing.T) {
	startingAt := func(offset time.Duration) Run {
		at := start.Add(offset)
		return Run{Shard: &session.Shard{Count: 2}, StartAt: &at, StartedAt: at, EndedAt: new(at.Add(time.Minute))}
	}
	for offset, foreign := range map[time.Duration]bool{time.Second: false, -time.Second: false, time.Hour: true, -time.Hour: true} {
		if why := startingAt(offset).mismatch(startingAt(0)); (why != "") != foreign {
			t.Errorf("%v later: %q", offset, why)
		}
	}
}

func TestSteadyLeavesOutTheWaitForTheStart(t *testing.T) {
	warmup := okTurn(1, -60_000, 50)
	warmup.Warmup = true
	s := summarize(t, Run{StartAt: &start}, append(every(0, 101), warmup)...)
	near(t, "steady throughput", s.Steady.Metrics[RequestThroughput].Avg, 10)
}

func TestForeignShardsAreNamed(t *testing.T) {
	for why, odd := range map[string]Run{
		"run_id":         {RunID: "other"},
		"other sessions": {Digest: "other"},
		"other settings": {Load: Load{Rate: 1}},
		"another model":  {Models: []string{"other"}},
	} {
		dir := t.TempDir()
		odd.StartedAt = start.Add(time.Second)
		saveShard(t, dir, 0, 3, odd, every(0, 1)...)
		saveShard(t, dir, 1, 3, Run{}, every(0, 2)...)
		saveShard(t, dir, 2, 3, Run{}, every(0, 4)...)
		_, err := Merge([]string{dir}, false)
		if !errors.Is(err, ErrShards) || !strings.Contains(err.Error(), "shard-0-of-3 is foreign") || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", why, err)
		}
		s, err := Merge([]string{dir}, true)
		must(t, err)
		if s.Counts.OK != 6 || s.Complete || messageOf(s, "partial") == "" {
			t.Errorf("%s: %+v, complete %v, %v", why, s.Counts, s.Complete, s.Findings)
		}
	}
}

func TestKilledAndUnlikeShardsAreNamed(t *testing.T) {
	dir := t.TempDir()
	saveShard(t, dir, 0, 2, Run{Preflight: []byte(`{"tokens_per_word":1}`)}, every(0, 1)...)
	saveShard(t, dir, 1, 2, Run{Preflight: []byte(`{"tokens_per_word":2}`)}, every(0, 1)...)
	must(t, os.WriteFile(filepath.Join(dir, "shard-1-of-2", runfolder.TurnsFile), []byte(`{"sess`), 0o600))
	s := merged(t, dir)
	if s.Complete || !strings.Contains(messageOf(s, "partial"), "shard-1-of-2") || !strings.Contains(messageOf(s, "shards_differ"), "shard-1-of-2") {
		t.Errorf("complete %v, findings %v", s.Complete, s.Findings)
	}
}

// A pod may still be ending when its replacement starts.
func TestDisplacedRunLeavesItsSuccessorAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	old, err := Create(dir, Run{Salt: "old"})
	must(t, err)
	must(t, os.Rename(dir, dir+"-previous"))
	next, err := Create(dir, Run{Salt: "new"})
	must(t, err)
	must(t, next.Close(""))
	if err := old.Close("interrupted"); !errors.Is(err, ErrMoved) || !strings.Contains(content(t, dir, runfolder.RunFile), `"new"`) {
		t.Errorf("Close: %v, leaving %s", err, content(t, dir, runfolder.RunFile))
	}
}
