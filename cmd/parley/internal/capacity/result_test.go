package capacity

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/report"
	"example.com/parley/session"
)

// turns is a number of like turns.
type turns struct {
	n             int
	ttft, latency float64
	failed        bool
	warmup        bool
}

var limits = []report.Limit{{Metric: report.TimeToFirstToken, Value: 100}, {Metric: report.RequestLatency, Value: 1000}}

// judged saves a run of such turns, and judges it against limits.
func judged(t *testing.T, sessions int, all ...turns) Step {
	t.Helper()
	var records []session.Record
	for _, like := range all {
		r := session.Record{Warmup: like.warmup, Result: session.Result{TTFTMS: &like.ttft, LatencyMS: &like.latency}}
		if like.failed {
			r.Status, r.Result = session.Failed, session.Result{Error: &session.Failure{Kind: session.KindTimeout}}
		}
		r.Sent = noon
		records = append(records, slices.Repeat([]session.Record{r}, like.n)...)
	}
	step := saved(t, limits, records)
	step.Sessions = sessions
	return step
}

func TestVerdictAndCause(t *testing.T) {
	good := turns{n: 95, ttft: 50, latency: 500}
	for name, c := range map[string]struct {
		turns          []turns
		verdict, cause string
	}{
		"just enough":    {[]turns{good, {n: 5, ttft: 200, latency: 500}}, holds, "time_to_first_token"},
		"slow warm-up":   {[]turns{good, {n: 50, ttft: 200, latency: 500, warmup: true}, {n: 1, failed: true}}, holds, "failures"},
		"two limits":     {[]turns{good, {n: 2, ttft: 200, latency: 500}, {n: 4, ttft: 50, latency: 2000}}, misses, "request_latency"},
		"failed warm-up": {[]turns{good, {n: 5, failed: true}, {n: 5, failed: true, warmup: true}}, holds, "failures"},
		"all failed":     {[]turns{{n: 100, failed: true}}, misses, "failures"},
	} {
		if step := judged(t, 4, c.turns...); step.Verdict != c.verdict || step.causes()[0].name != c.cause {
			t.Errorf("%s: got %s by %s, want %s by %s", name, step.Verdict, step.causes()[0].name, c.verdict, c.cause)
		}
	}
}

func TestAnswer(t *testing.T) {
	held, missed := judged(t, 8, turns{n: 100, ttft: 50, latency: 500}), judged(t, 9, turns{n: 100, ttft: 200, latency: 500})
	missed.Findings = []report.Finding{{Code: "client_overloaded", Message: "Late."}}
	r := newResult(Config{Attainment: 0.95}, []Step{missed, held}, false)
	if r.Outcome != "found" || *r.MaxSessions != 8 || *r.BrokeFirst != "time_to_first_token" || !strings.HasPrefix(r.Answer, "The server holds 8 sessions") {
		t.Errorf("got %s: %s", r.Outcome, r.Answer)
	}
	if len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Message, "may be its own and not the server's") {
		t.Errorf("got the findings %v, want one of an overloaded client", r.Findings)
	}

	cut := Step{Point: Point{Sessions: 16}, Verdict: unfinished, Turns: 3, Good: 3}
	r = newResult(Config{Attainment: 0.95}, []Step{held, cut}, true)
	if r.Outcome != "stopped" || *r.MaxSessions != 8 || r.MissedAt != nil || !strings.Contains(r.Answer, "at least 8 sessions") {
		t.Errorf("after an interrupt, got %s: %s", r.Outcome, r.Answer)
	}
}

func TestWarnsOfThinkTimesLongerThanAStep(t *testing.T) {
	sample := dataset.Sessions{{Turns: []dataset.Turn{{}, {Think: new(time.Second)}, {Think: new(time.Second)}, {Think: new(time.Hour)}}}}
	r := &Result{Attainment: 0.95, held: &Step{}}
	r.warnOfThinking(sample, session.Load{Duration: 2 * time.Hour})
	r.warnOfThinking(sample, session.Load{Duration: time.Minute})
	if len(r.Findings) != 1 || !strings.HasPrefix(r.Findings[0].Message, "25.0% of turns") {
		t.Errorf("got %v, want one finding, for the short step", r.Findings)
	}
}

func TestWarnsOfFailuresInTheWarmUp(t *testing.T) {
	for failed, want := range map[int]int{5: 0, 6: 1} {
		step := judged(t, 8, turns{n: 100, ttft: 50, latency: 500}, turns{n: failed, failed: true, warmup: true})
		step.Findings = nil
		if r := newResult(Config{Attainment: 0.95}, []Step{step}, false); *r.MaxSessions != 8 || len(r.Findings) != want {
			t.Errorf("with %d failures: got %d sessions and the findings %v, want 8 and %d", failed, *r.MaxSessions, r.Findings, want)
		}
	}
}

func TestShowsEveryCauseAndTheTailOfTheMainOne(t *testing.T) {
	var cfg Config
	cfg.Attainment, cfg.Run.About.Goodput = 0.95, limits
	r := newResult(cfg, []Step{judged(t, 1, turns{n: 98, ttft: 50, latency: 2000}, turns{n: 2, failed: true})}, false)
	if !strings.HasSuffix(r.Answer, "98 of 100 turns missed Request Latency ≤ 1000 ms; 2 failed or timed out.") {
		t.Errorf("got %q, want both causes", r.Answer)
	}
	if table := r.table(r.Steps, 1); table[0][4] != "Latency p95" || table[1][4] != "2,000" {
		t.Errorf("got %v, want the latency", table)
	}
}

func TestWarnsOfACloseCall(t *testing.T) {
	good, slow := turns{n: 96, ttft: 50, latency: 500}, turns{n: 4, ttft: 200, latency: 500}
	r := newResult(Config{Attainment: 0.95}, []Step{judged(t, 8, good), judged(t, 10, slow), judged(t, 9, good, slow)}, false)
	if *r.MaxSessions != 9 || len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Message, "clear margin is 8.") {
		t.Errorf("got %d sessions and the findings %v, want 9, with 8 as the safer figure", *r.MaxSessions, r.Findings)
	}
}
