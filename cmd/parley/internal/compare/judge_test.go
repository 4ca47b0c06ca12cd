package compare

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/report"
	"example.com/parley/session"
)

func judged(t *testing.T, words string, base, other script) *Result {
	t.Helper()
	figures, err := ParseFigures(strings.Fields(words))
	must(t, err)
	groups, err := Read([]string{base.save(t, t.TempDir()), other.save(t, t.TempDir())})
	must(t, err)
	r, err := Compare(groups, Rules{MinChange: 0.02, Judge: figures, Gate: true})
	must(t, err)
	return r
}

// withPrompts has TTFTs from 100 ms to 2 s, which depend on the turn alone, times factor.
func withPrompts(factor float64) script {
	s := usual
	s.edit = func(r *session.Record) {
		r.TTFTMS = new(factor * 100 * math.Pow(20, float64((r.Session*r.Session*37+r.Turn*11)%101)/100))
	}
	return s
}

func TestPairsRemoveTheSpreadOfPrompts(t *testing.T) {
	slower := withPrompts(1.05)
	d := judged(t, "ttft:p50", withPrompts(1), slower).Differences[0]
	if !d.Paired || d.Verdict != Worse {
		t.Fatalf("got %+v", d)
	}
	near(t, "low", *d.Low, 0.05)
	near(t, "high", *d.High, 0.05)

	slower.Digest = "other"
	r := judged(t, "ttft:p50", withPrompts(1), slower)
	if d := r.Differences[0]; d.Paired || d.Verdict != Unclear {
		t.Errorf("with another workload, got %+v", d)
	}
	if err := r.Gate(); err == nil || !strings.Contains(err.Error(), "workloads differ") {
		t.Errorf("the gate says %v", err)
	}
	if err := judged(t, "", withPrompts(1), slower).Gate(); err != nil {
		t.Errorf("without chosen figures, the gate says %v", err)
	}
}

func TestFewSharedTurnsAreNotPaired(t *testing.T) {
	longer := usual
	longer.sessions *= 2
	if d := judged(t, "ttft:p50", usual, longer).Differences[0]; d.Paired {
		t.Errorf("got %+v", d)
	}
}

func TestOnlyChosenFiguresAreJudged(t *testing.T) {
	slowTail := usual
	slowTail.edit = func(r *session.Record) {
		if r.Session%8 == 0 {
			r.TTFTMS = new(80.0)
		}
	}
	r := judged(t, "ttft:p50 ttft:p95 time_to_first_token:p95 ttft:p99 latency:avg", usual, slowTail)
	got := mapSlice(r.Differences, func(d Difference) string { return d.figureName() + " " + string(d.Verdict) })
	if len(got) != 5 || !slices.Equal(got[1:], []string{"TTFT p95 worse", "TTFT p99 unclear", "latency avg same", "failure rate unclear"}) {
		t.Fatalf("got %q", got)
	}
	near(t, "the change of p95", r.Differences[1].Change, 80.0/16-1)
	// The steady window has 183 turns, and a p99 needs 500.
	if d := r.Differences[2]; d.Low != nil || d.Reason != tooFewTurns || d.MoreTurns < 500-183 {
		t.Errorf("p99: got %+v", d)
	}
	if err := judged(t, "latency:p95", usual, slowTail).Gate(); err != nil {
		t.Errorf("with TTFT left out, the gate says %v", err)
	}
	if err := judged(t, "max_gap:p95", usual, usual).Gate(); err == nil {
		t.Error("a chosen metric that no turn has passes the gate")
	}
}

func TestAChosenFigureWithTooFewTurnsFailsTheGate(t *testing.T) {
	// The steady window has 183 turns, which is enough for a p50 but not for a p99.
	for _, words := range []string{"ttft:p99", "ttft:p50 ttft:p99"} {
		r := judged(t, words, usual, usual)
		const want = "in TTFT p99, since there were too few turns for an interval; a p99 needs 500 measured values and has 183, so play 570 more turns"
		if err := r.Gate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the gate says %v", words, err)
		}
		if text := r.markdown(); !strings.Contains(text, "**Gate failed: ") || !strings.Contains(r.Answer[0], "not comparable in TTFT p99") {
			t.Errorf("%s: got %s", words, text)
		}
	}
	slow := usual
	slow.ttft = 130
	if r := judged(t, "ttft:p99", usual, slow); r.Gate() == nil || !strings.Contains(r.advice(), "%) may be chance; about 570 more turns") {
		t.Errorf("for a slower candidate, the gate says %v, and the advice is %q", r.Gate(), r.advice())
	}
	enough, tiny := usual, usual
	enough.sessions, tiny.sessions = 101+570/2, 2
	if r := judged(t, "ttft:p99", enough, enough); r.Gate() != nil || !strings.Contains(r.markdown(), "passes") {
		t.Errorf("with the turns that it asked for, the gate says %v", r.Gate())
	}
	if err := judged(t, "", tiny, tiny).Gate(); err != nil {
		t.Errorf("without chosen figures, the gate says %v", err)
	}
}

func TestNamesComeFromTheFoldersThatDiffer(t *testing.T) {
	for paths, want := range map[string]string{
		"ci/old/chat/1 ci/new/chat/1": "old new",
		"old/chat/1 old/chat/2":       "chat/1 chat/2",
		"old/chat old/chat":           "old/chat old/chat",
	} {
		if got := strings.Join(shortestNames(strings.Fields(filepath.FromSlash(paths))), " "); got != filepath.FromSlash(want) {
			t.Errorf("%s: got %s", paths, got)
		}
	}
}

func TestBadFigures(t *testing.T) {
	for word, want := range map[string]string{"ttft": "statistics", "ttft:500": "p99", "speed:p50": "metrics are", "request_throughput:avg": "metrics are"} {
		if _, err := ParseFigures([]string{word}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", word, err)
		}
	}
}

func TestAnUninformativeIntervalIsLeftOut(t *testing.T) {
	// With one degree of freedom, t is 12.7 at 95%, so the interval would reach a factor of 570 to either side.
	if low, _ := ratioInterval(0.62, spreads{{0.25, 2, false}}, 0.05); low != nil {
		t.Errorf("got an interval from %v", *low)
	}
}

func TestRepeatsThatWouldSettleAVerdict(t *testing.T) {
	// Runs differ by 5%, and the change is 10%. The margin is t·0.05·√(2/n): 0.113 for 3 runs, and 0.087 for 4, against ln 1.1 = 0.095.
	// With the reserve, that makes 6.
	runs := estimate{runs: make([]series, 2), turns: 100}
	each := spread{0.05 * 0.05 / 2, 2, true}
	d := Difference{Baseline: 1, Value: 1.1, Change: 0.1, a: runs, b: runs, spreads: spreads{each, each}, alpha: 0.05}
	if d.settle(0.02); d.MoreRepeats != 4 || d.MoreTurns != 0 {
		t.Errorf("got %d more repeats and %d more turns", d.MoreRepeats, d.MoreTurns)
	}
}

func TestTheAnswerNamesALighterLoad(t *testing.T) {
	busy, idle := usual, usual
	busy.ttft, busy.sessions, idle.sessions, idle.gap = 13, 1001, 251, 400*time.Millisecond
	busy.URLs, busy.Models, idle.URLs, idle.Models = []string{"http://a"}, []string{"m"}, []string{"http://a"}, []string{"m"}
	dir := t.TempDir()
	r := compareFolders(t, busy.save(t, filepath.Join(dir, "session-delay-ratio=0.5")), idle.save(t, filepath.Join(dir, "session-delay-ratio=2")))
	var out strings.Builder
	must(t, r.Terminal(&out))
	const want = "Compared delays ×0.5 and delays ×2 in 2 runs of 502 to 2,002 turns, with m on http://a, started 1 Jan 2021 00:00 UTC. " +
		"Against delays ×0.5, delays ×2 is better in TTFT p50 (-50.0%), but served only 25% of the load."
	if got := strings.Join(strings.Fields(out.String()), " "); !strings.HasPrefix(got, want) || r.Scenarios[1].Name != "session-delay-ratio=2" {
		t.Errorf("got %s", got)
	}
}

func TestSummaryIsShortAndKeepsTextAsText(t *testing.T) {
	slow, dir := usual, t.TempDir()
	slow.ttft, slow.Models, slow.URLs = 13, []string{"<b>|*m*"}, []string{"http://a"}
	base := usual.save(t, t.TempDir())
	r := compareFolders(t, append(slices.Repeat([]string{base}, 9), slow.save(t, filepath.Join(dir, "[x](y)")))...)
	must(t, r.Save(dir))
	data, err := os.ReadFile(filepath.Join(dir, "summary.md"))
	must(t, err)
	text := string(data)
	if !strings.Contains(text, `&lt;b&gt;\|\*m\*`) || !strings.Contains(text, `\[x\](y) | TTFT p50 | 13.00 ms | 26.00 ms |`) || strings.Count(text, "\n") > 50 {
		t.Errorf("got %s", text)
	}
	if answer := r.headline(); len(answer) != 3 || !strings.Contains(answer[0], "[x](y) is worse") {
		t.Errorf("got %q", answer)
	}
}

func TestASummaryStandsForItsFolder(t *testing.T) {
	run, alone := usual.save(t, t.TempDir()), t.TempDir()
	for _, dir := range []string{run, alone} {
		must(t, os.WriteFile(filepath.Join(dir, "summary.json"), []byte("{}"), 0o644))
	}
	near(t, "TTFT p50", compareFolders(t, filepath.Join(run, "summary.json"), run).Scenarios[0].Metrics[report.TimeToFirstToken].P50, 13)
	if _, err := Read([]string{filepath.Join(alone, "summary.json")}); err == nil || !strings.Contains(err.Error(), "turns.jsonl") {
		t.Errorf("got %v", err)
	}
}
