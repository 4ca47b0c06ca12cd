package compare

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/report"
	"example.com/parley/session"
)

// script is a run in which a session starts every gap. Each has two turns of 100 ms with 1.8 s between them, so it lives for 2 s.
type script struct {
	report.Run
	sessions, output int
	ttft             float64 // added to each turn's 10 to 16 ms
	failFirst        bool
	gap              time.Duration
	stopped          string
	edit             func(*session.Record) // may be nil
}

func (s script) save(t *testing.T, dir string) string {
	t.Helper()
	s.Format, s.Streaming = report.Format, true
	s.StartedAt = s.StartedAt.AddDate(2020, 0, 0)
	w, err := report.Create(dir, s.Run)
	must(t, err)
	for i := range s.sessions {
		for turn := range 2 {
			sent := s.StartedAt.Add(time.Duration(i)*s.gap + time.Duration(turn)*1900*time.Millisecond)
			status := session.OK
			if s.failFirst && i == 0 && turn == 1 {
				status = session.Failed
			}
			record := session.Record{
				Session: i, Turn: turn + 1, Status: status, SentAt: sent.Format(session.TimeLayout), DelayMS: new(1800.0 * float64(turn)),
				Result: session.Result{
					Sent: sent, TTFTMS: new(10 + s.ttft + float64(i%7)), ITLMS: new(5.0), LatencyMS: new(100.0), EndMS: new(100.0),
					PromptTokens: new(200), CachedTokens: new(50), OutputTokens: &s.output,
				},
			}
			if s.edit != nil {
				s.edit(&record)
			}
			must(t, w.Add(record))
		}
	}
	must(t, w.Close(s.stopped))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compareFolders(t *testing.T, dirs ...string) *Result {
	t.Helper()
	groups, err := Read(dirs)
	must(t, err)
	r, err := Compare(groups, Rules{MinChange: 0.02})
	must(t, err)
	return r
}

func codes(r *Result) []string {
	return mapSlice(r.Findings, func(f report.Finding) string { return f.Code })
}

var usual = script{Run: report.Run{Load: report.Load{Rate: 10, DelayRatio: 1}}, sessions: 101, output: 100, gap: 100 * time.Millisecond}

func TestSteadyFigures(t *testing.T) {
	timed := usual
	timed.Load.DurationMS, timed.Load.DelayRatio = 12_000, 2
	r := compareFolders(t, usual.save(t, t.TempDir()), timed.save(t, t.TempDir()))
	if r.Figures != "steady" || r.Experiment != "fixed_rate" || !slices.Equal(codes(r), []string{"single_run"}) {
		t.Errorf("got %s figures, experiment %s, findings %v", r.Figures, r.Experiment, codes(r))
	}
	for _, s := range r.Scenarios {
		// In 10 s, 81 sessions live their whole 2 s, and the last 20 live 1.9 s, 1.8 s and so on.
		near(t, "live sessions", *s.LiveSessions, (81*2+19)/10.0)
		near(t, "turns a second", *s.TurnsPerSecond, (100+81)/10.0)
		near(t, "cached share", *s.CachedShare, 0.25)
	}
	near(t, "the judged p90", r.Differences[1].Value, r.Scenarios[1].Metrics[report.TimeToFirstToken].P90)
}

func TestTaskVerdicts(t *testing.T) {
	slow, thoughtful := usual, usual
	slow.edit = func(r *session.Record) { r.EndMS = new(300.0) }
	thoughtful.Load.DelayRatio = 2
	r := compareFolders(t, usual.save(t, t.TempDir()), slow.save(t, t.TempDir()), thoughtful.save(t, t.TempDir()))
	tasks := slices.DeleteFunc(r.Differences, func(d Difference) bool { return d.Statistic != "p50" || !slices.Contains(taskTimings, d.Metric) })
	if got := mapSlice(tasks, func(d Difference) Verdict { return d.Verdict }); !slices.Equal(got, []Verdict{Worse, Worse, Unclear, Same}) {
		t.Fatalf("got %v", got)
	}
	near(t, "task latency", tasks[0].Change, 2200.0/2000-1)
	near(t, "task server time", tasks[1].Change, 600.0/200-1)
}

func TestLongerTasksOfTheUsersOwnMakingPassTheGate(t *testing.T) {
	longer := func(r *session.Record) {
		if r.TaskTurns = 2; r.Turn == 2 {
			r.Sent = r.Sent.Add(time.Second)
			r.SentAt = r.Sent.Format(session.TimeLayout)
		}
	}
	cutHalf := func(s *script) {
		edit := s.edit
		s.Load.DurationMS, s.edit = 12_000, func(r *session.Record) { edit(r); r.TaskTurns += r.Session % 2 }
	}
	for name, c := range map[string]struct {
		change func(base, other *script)
		reason string
	}{
		"a slower server":  {func(_, _ *script) {}, ""},
		"other sessions":   {func(_, s *script) { s.Digest = "other" }, tasksDiffer},
		"no cap on delays": {func(s, _ *script) { s.Load.MaxDelayMS = 1800 }, thinkingDiffers},
		"a lower speedup":  {func(a, b *script) { a.Load.Speedup, b.Load.Speedup = 2, 1 }, thinkingDiffers},
		"a longer run":     {func(a, b *script) { a.Load.DurationMS, b.Load.DurationMS = 12_000, 13_000 }, tasksLeftOut},
		"many tasks cut":   {func(a, b *script) { cutHalf(a); cutHalf(b) }, tasksLeftOut},
	} {
		base, other := usual, usual
		base.edit, other.edit = func(r *session.Record) { r.TaskTurns = 2 }, longer
		c.change(&base, &other)
		r := compareFolders(t, base.save(t, t.TempDir()), other.save(t, t.TempDir()))
		d := r.Differences[slices.IndexFunc(r.Differences, func(d Difference) bool { return d.Metric == report.TaskLatency })]
		if err := r.Gate(); d.Reason != c.reason || (err != nil) != (c.reason == "") {
			t.Errorf("%s: the reason is %q, want %q; the gate says %v", name, d.Reason, c.reason, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for code, change := range map[string]func(*script){
		"load_differs":     func(s *script) { s.gap = 80 * time.Millisecond },
		"output_differs":   func(s *script) { s.output = 106 },
		"workload_differs": func(s *script) { s.Digest = "other" },
		"incomplete":       func(s *script) { s.stopped = "interrupted" },
	} {
		other := usual
		change(&other)
		if got := codes(compareFolders(t, usual.save(t, t.TempDir()), other.save(t, t.TempDir()))); !slices.Equal(got, []string{code, "single_run"}) {
			t.Errorf("got %v, want %s", got, code)
		}
	}
}

func TestStudyFolder(t *testing.T) {
	dir, later, cut := t.TempDir(), usual, usual
	later.StartedAt, later.sessions = later.StartedAt.Add(time.Hour), 12
	cut.stopped, cut.output = "interrupted", 1
	usual.save(t, filepath.Join(dir, "z", "1"))
	cut.save(t, filepath.Join(dir, "z", "2"))
	later.save(t, filepath.Join(dir, "a", "1"))
	r := compareFolders(t, dir)
	if first := r.Scenarios[0]; first.Name != "z" || len(first.Dirs) != 2 || r.Figures != "whole_run" {
		t.Errorf("got baseline %s of %v, with %s figures", first.Name, first.Dirs, r.Figures)
	}
	near(t, "output length without the cut run", *r.Scenarios[0].average(report.OutputSequenceLength), 100)
}

func TestFailureInACutRunRulesOutBetter(t *testing.T) {
	slow, cut := usual, usual
	slow.ttft, cut.stopped = 100, "interrupted"
	for failed, want := range map[bool]Verdict{false: Better, true: Unclear} {
		dir := t.TempDir()
		cut.failFirst = failed
		usual.save(t, filepath.Join(dir, "1"))
		cut.save(t, filepath.Join(dir, "2"))
		if got := compareFolders(t, slow.save(t, t.TempDir()), dir).Differences[0].Verdict; got != want {
			t.Errorf("with a failure %v: got %s, want %s", failed, got, want)
		}
	}
}

func TestArtifactFoldersNameTheirRuns(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "before"), filepath.Join(t.TempDir(), "after")
	runs := []string{usual.save(t, filepath.Join(before, "run")), usual.save(t, filepath.Join(after, "run"))}
	for _, dirs := range [][]string{{before, after}, runs} {
		names := mapSlice(compareFolders(t, dirs...).Scenarios, func(s Scenario) string { return s.Name })
		if !slices.Equal(names, []string{"before", "after"}) {
			t.Errorf("%v are named %v", dirs, names)
		}
	}
}

func TestManyLongNamesFitThePage(t *testing.T) {
	dir := usual.save(t, filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	var out strings.Builder
	must(t, compareFolders(t, slices.Repeat([]string{dir}, 12)...).Terminal(&out))
	for line := range strings.SplitSeq(out.String(), "\n") {
		if utf8.RuneCountInString(line) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestGateFailsWhatItCannotJudge(t *testing.T) {
	edited := func(edit func(*session.Record)) script {
		s := usual
		s.edit = edit
		return s
	}
	cut, few := usual, usual
	cut.stopped, cut.ttft, few.sessions = "interrupted", 170, 3
	whole := edited(func(r *session.Record) { r.TTFTMS, r.ITLMS, r.LatencyMS = nil, nil, new(50.0) })
	buffered := edited(func(r *session.Record) { r.Buffered, r.ITLMS = true, new(0.001) })
	empty := edited(func(r *session.Record) { r.Result = session.Result{Sent: r.Sent} })
	halfWithoutITL := edited(func(r *session.Record) {
		if r.Turn == 2 {
			r.ITLMS = nil
		}
	})
	for name, c := range map[string]struct {
		base, other script
		want        string // the timings that were not judged
	}{
		"equal":              {usual, usual, ""},
		"neither streamed":   {whole, whole, ""},
		"cut short":          {usual, cut, "TTFT ITL Latency: run cut short"},
		"baseline cut short": {cut, usual, "TTFT ITL Latency: run cut short"},
		"not streamed":       {usual, whole, "TTFT ITL: not measured"},
		"half without ITL":   {usual, halfWithoutITL, "ITL: not measured"},
		"buffered":           {usual, buffered, "TTFT ITL: stream buffered"},
		"baseline buffered":  {buffered, usual, "TTFT ITL: stream buffered"},
		"empty replies":      {usual, empty, "TTFT ITL Latency: not measured"},
		"empty baseline":     {empty, usual, "Latency: not measured"},
		"truncated":          {usual, edited(func(r *session.Record) { r.Truncated = true }), "TTFT ITL Latency: prompts cut"},
		"six turns":          {few, few, "TTFT ITL Latency: too few turns"},
	} {
		r := compareFolders(t, c.base.save(t, t.TempDir()), c.other.save(t, t.TempDir()))
		got := strings.Join(mapSlice(r.Unjudged, func(u Unjudged) string { return study.ShortNames[u.Metric] }), " ")
		for _, u := range r.Unjudged {
			if slices.ContainsFunc(r.Differences, func(d Difference) bool { return d.Metric == u.Metric && d.Verdict != Unclear }) {
				t.Errorf("%s: %s has a verdict", name, u.Metric)
			}
		}
		if got != "" {
			got += ": " + r.Unjudged[0].Reason
		}
		fails := c.want != "" && name != "six turns" // a small run is whole, so it passes the gate
		if got != c.want || (r.Gate() != nil) != fails || strings.Contains(r.Answer[0], "not comparable") != (c.want != "") {
			t.Errorf("%s: got %q, gate %v and %q; want %q", name, got, r.Gate(), r.Answer[0], c.want)
		}
	}
}

func TestGateFailsOnACutRunAmongWholeOnes(t *testing.T) {
	dir, cut := t.TempDir(), usual
	cut.stopped = "interrupted"
	usual.save(t, filepath.Join(dir, "1"))
	cut.save(t, filepath.Join(dir, "2"))
	if err := compareFolders(t, usual.save(t, t.TempDir()), dir).Gate(); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestSilentCacheMissesCount(t *testing.T) {
	silent := usual
	silent.sessions, silent.edit = 8, func(r *session.Record) {
		if r.TokenSource = session.CountedByServer; r.Session%4 != 0 {
			r.CachedTokens = nil
		}
	}
	r := compareFolders(t, usual.save(t, t.TempDir()), silent.save(t, t.TempDir()))
	near(t, "the cached share, with 50 of 200 tokens in one turn of four", *r.Scenarios[1].CachedShare, 0.0625)
}

func TestARatioUnderTimestampsExplainsNothing(t *testing.T) {
	withRatio := func(ratio float64) string {
		s := usual
		s.Load = report.Load{Speedup: 1, DelayRatio: ratio}
		s.edit = func(r *session.Record) {
			if r.Turn == 2 {
				r.DelayMS, r.IdleMS = new(1000*ratio), new(1800.0)
			}
		}
		return s.save(t, t.TempDir())
	}
	if r := compareFolders(t, withRatio(0.5), withRatio(1)); r.Experiment != "" || codes(r)[0] != "no_effect" {
		t.Errorf("got the experiment %q and the findings %v", r.Experiment, codes(r))
	}
	if r := compareFolders(t, withRatio(0.5), withRatio(1.8)); r.Experiment != "fixed_rate" || slices.Contains(codes(r), "no_effect") {
		t.Errorf("with think times that fill the gaps, got the experiment %q and the findings %v", r.Experiment, codes(r))
	}
}
