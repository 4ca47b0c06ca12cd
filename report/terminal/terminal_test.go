package terminal

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/parley/report"
	"example.com/parley/session"
)

var update = flag.Bool("update", false, "rewrite the golden report")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is a run of 60 sessions of 2 to 25 turns, whose deepest turns fail. All times are multiplied by slow.
func sample(t *testing.T, slow float64) *report.Summary {
	t.Helper()
	dir, start := t.TempDir(), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	w, err := report.Create(dir, report.Run{
		StartedAt: start, Models: []string{"Llama-3.1-8B"}, URLs: []string{"http://localhost:8000/v1/chat/completions"},
		Streaming: true, Load: report.Load{Concurrency: 20, DelayRatio: 0.5},
	})
	must(t, err)
	for id := range 60 {
		for turn := 1; turn <= 2+id%24; turn++ {
			ttft := slow * float64(20+3*turn+id*id%47)
			r := session.Record{
				Session: id, Turn: turn, Status: session.OK,
				SentAt: start.Add(time.Duration(id+2*turn) * time.Second).Format(session.TimeLayout),
				Result: session.Result{
					TTFTMS: &ttft, SecondTokenMS: new(slow * 19), ITLMS: new(slow * 20), LatencyMS: new(ttft + slow*980),
					PromptTokens: new(150 * turn), OutputTokens: new(50), ReusableTokens: new(150 * (turn - 1)),
				},
			}
			if turn == 25 {
				r.Status, r.Error = session.Failed, &session.Failure{Kind: session.KindContextOverflow, HTTPStatus: 400, Message: "too long"}
			}
			must(t, w.Add(r))
		}
	}
	must(t, w.Close(""))
	s, err := report.Summarize(dir)
	must(t, err)
	return s
}

func terminal(t *testing.T, s *report.Summary) string {
	t.Helper()
	var out strings.Builder
	must(t, Write(&out, s))
	for line := range strings.SplitSeq(out.String(), "\n") {
		if len([]rune(line)) > 100 {
			t.Errorf("over 100 columns: %s", line)
		}
	}
	return out.String()
}

func TestGoldenReport(t *testing.T) {
	const path = "testdata/report.txt"
	got := terminal(t, sample(t, 1))
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if got != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSlowRunAndForeignTextFitThePage(t *testing.T) {
	s := sample(t, 5000)
	s.Run.Models = []string{"\x1b[2J\u009b\u202e" + strings.Repeat("m", 250)}
	s.Stopped = "\x1b]0;title\a\r"
	if got := terminal(t, s); strings.ContainsAny(got, "\x1b\u009b\u202e\a\r") {
		t.Errorf("control characters in %q", got)
	}
}

func TestNoStreamingHidesTokenTimes(t *testing.T) {
	s := sample(t, 1)
	s.Run.Streaming = false
	got := terminal(t, s)
	for _, hidden := range []string{"TTFT", "First Token", "Second Token", "Inter Token"} {
		if strings.Contains(got, hidden) {
			t.Errorf("%s is shown:\n%s", hidden, got)
		}
	}
}

func TestLoadShapesURLsAndWarmup(t *testing.T) {
	s := sample(t, 5000)
	s.DelaysCapped, s.Warmup, s.Turns = 3, 5, nil
	s.URLs = []report.URL{{URL: "https://" + strings.Repeat("h", 90) + ":8001", Counts: s.Counts, Metrics: s.Metrics}, {URL: "http://b:1"}}
	for want, load := range map[string]report.Load{
		"60 sessions over 5m, arriving at 2.5 a second, at most 80 at once": {Rate: 2.5, Concurrency: 80, DurationMS: 300e3},
		"60 sessions, on the trace's clock at 4× speed":                     {Speedup: 4},
		"3 delays capped at 10m ":                                           {MaxDelayMS: 600e3},
		"hh:8001 ":                                                          {},
		"sent during warm-up":                                               {},
	} {
		load.DelayRatio = 1
		s.Run.Load = load
		if got := terminal(t, s); !strings.Contains(strings.ReplaceAll(got, "\n", " "), want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
