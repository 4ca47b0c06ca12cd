package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/workload"
	"example.com/parley/report"
	"example.com/parley/session"
)

// saved saves a run of these records, and judges it.
func saved(t *testing.T, limits []report.Limit, records []session.Record) Step {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	writer, err := report.Create(dir, report.Run{Streaming: true, Load: report.Load{Concurrency: 8}, Goodput: limits})
	must(err)
	for _, r := range records {
		r.Turn, r.Status, r.SentAt = 1, cmp.Or(r.Status, session.OK), r.Sent.Format(session.TimeLayout)
		must(writer.Add(r))
	}
	must(writer.Close(""))
	summary, err := report.Summarize(dir)
	must(err)
	step, err := newStep(dir, summary, 0.95)
	must(err)
	return *step
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// Ten turns a second are sent for 80 s, and each takes 20 s. The first 20 s are warm-up, and so is one turn in four after that.
func TestTurnsASecondLeaveOutTheDrainAndCountLateWarmUp(t *testing.T) {
	var records []session.Record
	for i := range 801 {
		records = append(records, session.Record{Warmup: i < 200 || i%4 == 1, Result: session.Result{
			Sent: noon.Add(time.Duration(i) * 100 * time.Millisecond), TTFTMS: new(50.0), LatencyMS: new(20_000.0),
		}})
	}
	if step := saved(t, limits, records); math.Abs(*step.TurnsPerS-10) > 1e-9 || step.measured != time.Minute {
		t.Errorf("got %v turns a second over %v, want 10 over a minute", *step.TurnsPerS, step.measured)
	}
}

func TestExpectedTime(t *testing.T) {
	survey := workload.Survey{Turns: 1, TaskThinking: 20 * time.Second}
	load := session.Load{Warmup: 20 * time.Second, Duration: 80 * time.Second}
	busy := []Step{{Point: Point{Sessions: 250}, Verdict: misses, duration: 140 * time.Second, measured: time.Minute}}
	for _, c := range []struct {
		sessions int
		before   []Step
		want     string
	}{
		{500, nil, ""},
		{10, nil, "3 min 40 s"},   // 20 s, and 100 turns at one in 2 s
		{500, busy, "3 min 20 s"}, // 80 s, and twice the minute that half as many sessions waited
	} {
		if got := expectedTime(survey, load, c.sessions, c.before); !strings.HasSuffix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%d sessions: got %q, want %q", c.sessions, got, c.want)
		}
	}
}

func TestBufferedTurnsDecideNothing(t *testing.T) {
	itl := []report.Limit{{Metric: report.InterTokenLatency, Value: 50}}
	replies := func(n int, itlMS float64, buffered bool) []session.Record {
		return slices.Repeat([]session.Record{{Result: session.Result{
			Sent: noon, TTFTMS: new(50.0), LatencyMS: new(500.0), ITLMS: &itlMS, Chunks: new(20), OutputTokens: new(20), Buffered: buffered,
		}}}, n)
	}
	for _, c := range []struct {
		buffered, slow int
		want           string
	}{{5, 0, holds}, {50, 5, unmeasured}, {100, 0, unmeasured}, {50, 6, misses}} {
		step := saved(t, itl, slices.Concat(replies(c.buffered, 1, true), replies(c.slow, 80, false), replies(100-c.buffered-c.slow, 10, false)))
		if step.Verdict != c.want {
			t.Errorf("%+v: got %s", c, step.Verdict)
		}
		r := newResult(Config{Attainment: 0.95}, []Step{step}, !step.conclusive())
		named := slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == "stream_buffered" })
		if c.want == unmeasured && (r.MaxSessions != nil || r.MissedAt != nil || !named) {
			t.Errorf("%+v: got %q, with the findings %v", c, r.Answer, r.Findings)
		}
	}
}
