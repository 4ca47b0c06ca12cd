package metrics

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/parley/session"
)

func TestScrape(t *testing.T) {
	var log strings.Builder
	m, stop, err := Flags{MetricsPort: new(0)}.Serve(&log)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	url := strings.TrimSpace(strings.TrimPrefix(log.String(), "Serving metrics on "))
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("serves on %q, want loopback", url)
	}
	scrape := func() string {
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		text, _ := io.ReadAll(response.Body)
		return string(text)
	}

	remove := m.LiveSessions(func() int { return 7 })
	streamed := session.Result{TTFTMS: new(250.0), ITLMS: new(20.0), LatencyMS: new(500.0), PromptTokens: new(100), OutputTokens: new(10)}
	m.Add(session.Record{Status: session.OK, Result: streamed})
	m.Add(session.Record{Status: session.Failed, Result: streamed})
	if text := scrape(); strings.Contains(text, `"cached"`) {
		t.Errorf("unknown cached tokens have a series:\n%s", text)
	}
	m.Add(session.Record{Status: session.OK, Result: session.Result{LatencyMS: new(1000.0), PromptTokens: new(40), CachedTokens: new(48), OutputTokens: new(-1)}})
	text := scrape()
	for _, want := range []string{
		`parley_turns_total{status="ok"} 2`, `parley_turns_total{status="failed"} 1`, `parley_turns_total{status="skipped"} 0`,
		`parley_tokens_total{kind="prompt"} 140`, `parley_tokens_total{kind="cached"} 40`, `parley_tokens_total{kind="output"} 10`,
		`parley_ttft_seconds_bucket{le="0.2"} 0`, `parley_ttft_seconds_bucket{le="0.25"} 1`, `parley_ttft_seconds_count 1`,
		`parley_itl_seconds_sum 0.02`, `parley_latency_seconds_sum 1.5`, `parley_live_sessions 7`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "parley_") && !strings.HasPrefix(line, "# ") {
			t.Errorf("a series is not Parley's: %s", line)
		}
	}
	remove()
	m.LiveSessions(func() int { return 1 }) // as the next run of a process does
	if text := scrape(); !strings.Contains(text, "parley_live_sessions 1\n") {
		t.Errorf("the gauge was not replaced:\n%s", text)
	}
}
