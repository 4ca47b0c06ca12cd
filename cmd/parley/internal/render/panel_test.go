package render

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/report"
	"example.com/parley/session"
)

func okTurn(ttft, itl float64, cached *int) session.Record {
	return session.Record{Status: session.OK, Result: session.Result{
		Sent: time.Now(), TTFTMS: &ttft, ITLMS: &itl, LatencyMS: new(ttft + 49*itl), TokenSource: session.CountedByServer,
		PromptTokens: new(100), OutputTokens: new(50), CachedTokens: cached,
	}}
}

func startOn(columns int, escapes bool, plan Plan) (*Progress, *console, *strings.Builder) {
	out := new(strings.Builder)
	c := &console{w: out, escapes: escapes, size: func() (int, int) { return columns, 24 }}
	plan.Live = func() int { return 2 }
	return StartProgress(c, plan), c, out
}

func checkPanel(t *testing.T, p *Progress, want string) {
	t.Helper()
	if got := "\n" + strings.Join(p.panel(), "\n"); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestPanelCoversTheLastSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _, _ := startOn(80, true, Plan{Least: time.Minute, Goodput: []report.Limit{{Metric: report.TimeToFirstToken, Value: 250}}})
		defer p.Stop()
		p.Add(okTurn(9000, 900, new(0)))
		time.Sleep(15 * time.Second)
		late := okTurn(200, 20, nil) // It misses the limit by its wait, and the cache by the server's silence.
		late.WaitMS = new(100.0)
		for _, r := range []session.Record{okTurn(100, 10, new(90)), late, okTurn(300, 30, new(60)),
			{Status: session.Failed, Result: session.Result{Sent: time.Now()}}, {Status: session.Skipped}} {
			p.Add(r)
		}
		time.Sleep(5 * time.Second)
		checkPanel(t, p, `
Time left   about 40 s · 2 live sessions
So far      6 turns · 1 failed
Last 10 s   0.3 turns/s · 15.0 tokens/s · cached 50%
  TTFT      p50 200.0 ms · p95 290.0 ms
  ITL       p50 20.0 ms · p95 29.0 ms
  Goodput   0.1 turns/s · 25% of turns`)

		time.Sleep(time.Minute)
		checkPanel(t, p, `
Time left   - · 2 live sessions
So far      6 turns · 1 failed
Last 10 s   0.0 turns/s · - tokens/s · cached -
  TTFT      -
  ITL       -
  Goodput   - turns/s · - of turns`)
	})
}

func TestPanelShortensItsSpanWhenTurnsAreMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _, _ := startOn(80, true, Plan{Turns: 10_000})
		defer p.Stop()
		for range 5000 {
			time.Sleep(time.Millisecond)
			p.Add(okTurn(100, 10, nil))
		}
		checkPanel(t, p, `
Time left   about 5 s · 2 live sessions
So far      5,000/10,000 turns · 0 failed
Last 2 s    1,000 turns/s · 50,000 tokens/s · cached -
  TTFT      p50 100.0 ms · p95 100.0 ms
  ITL       p50 10.0 ms · p95 10.0 ms
  Goodput   -`)
	})
}

func TestANoteErasesTheProgress(t *testing.T) {
	const line = "0 turns · 2 live · 0 failed"
	const panel = "\rTime left   - · 2 live sessions\x1b[K\nSo far      0 turns · 0 failed\x1b[K\nLast 0.5 s  0.0 turns/s · - tokens/s · cached -\x1b[K\n" +
		"  TTFT      -\x1b[K\n  ITL       -\x1b[K\n  Goodput   -\x1b[J\x1b[5A\r"
	for _, c := range []struct {
		columns int
		escapes bool
		want    string
	}{
		{80, true, panel + "\r\x1b[J"},
		{80, false, line + "\r" + strings.Repeat(" ", 27) + "\r"},
		{10, true, "0 turns ·\r         \r"},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, screen, out := startOn(c.columns, c.escapes, Plan{})
			time.Sleep(600 * time.Millisecond)
			_, _ = screen.Write([]byte("note\n"))
			p.Stop()
			if want := c.want + "note\n"; out.String() != want {
				t.Errorf("%d columns: got %q, want %q", c.columns, out, want)
			}
		})
	}
}

func BenchmarkPanel(b *testing.B) {
	p, _, _ := startOn(80, true, Plan{Goodput: []report.Limit{{Metric: report.TimeToFirstToken, Value: 250}}})
	p.Stop()
	for i := range windowTurns {
		p.Add(okTurn(float64(i*7919%1000), float64(i*104729%97), new(i%100)))
	}
	for b.Loop() {
		p.panel()
	}
}
