package genaiperf

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

// exportsOf writes a run folder, and returns GenAI-Perf's two files, whose names must begin with stem.
func exportsOf(t *testing.T, stem string, run report.Run, records ...session.Record) (jsonText, csvText string) {
	t.Helper()
	dir := t.TempDir()
	w, err := report.Create(dir, run)
	must(t, err)
	for _, r := range records {
		must(t, w.Add(r))
	}
	must(t, w.Close(""))
	s, err := report.Summarize(dir)
	must(t, err)
	same(t, ExportName(s.Run), stem+"_genai_perf")
	var jsonFile, csvFile strings.Builder
	must(t, WriteJSON(&jsonFile, s))
	must(t, WriteCSV(&csvFile, s))
	if !json.Valid([]byte(jsonFile.String())) {
		t.Fatalf("not JSON: %s", &jsonFile)
	}
	return jsonFile.String(), csvFile.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func timedTurn(id, turn int, sentS, ttftMS, latencyMS float64) session.Record {
	return session.Record{
		Session: id, SessionID: "s" + display.Integer(id), Turn: turn, Status: session.OK,
		SentAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC).Add(time.Duration(sentS * float64(time.Second))).Format(session.TimeLayout),
		Result: session.Result{TTFTMS: &ttftMS, LatencyMS: &latencyMS, PromptTokens: new(100 * turn), OutputTokens: new(5)},
	}
}

// keysAt lists the keys that are nested this deep.
func keysAt(text string, depth int) string {
	var keys []string
	for _, m := range regexp.MustCompile(`(?m)^`+strings.Repeat("  ", depth)+`"(.*?)": `).FindAllStringSubmatch(text, -1) {
		keys = append(keys, m[1])
	}
	return strings.Join(keys, " ")
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestGenAIFilesKeepItsLayout(t *testing.T) {
	first, second := timedTurn(0, 1, 0, 100, 1000), timedTurn(0, 2, 2, 200, 2000)
	second.SecondTokenMS, second.ITLMS = new(30.0), new(450.0)
	run := report.Run{Streaming: true, Goodput: []report.Limit{{Metric: report.RequestLatency, Value: 1500}}}
	jsonText, csvText := exportsOf(t, "profile_export", run, second, first)

	same(t, csvText, strings.ReplaceAll(`Metric,avg,min,max,p99,p95,p90,p75,p50,p25,p10,p5,p1
Time To First Token (ms),150.00,100.00,200.00,199.00,195.00,190.00,175.00,150.00,125.00,110.00,105.00,101.00
Time To Second Token (ms)`+strings.Repeat(",30.00", 12)+`
Request Latency (ms),"1,500.00","1,000.00","2,000.00","1,990.00","1,950.00","1,900.00","1,750.00","1,500.00",`+
		`"1,250.00","1,100.00","1,050.00","1,010.00"
Inter Token Latency (ms)`+strings.Repeat(",450.00", 12)+`
Output Token Throughput Per User (tokens/sec/user)`+strings.Repeat(",2.22", 12)+`
Output Sequence Length (tokens)`+strings.Repeat(",5.00", 12)+`
Input Sequence Length (tokens),150.00,100.00,200.00,199.00,195.00,190.00,175.00,150.00,125.00,110.00,105.00,101.00

Metric,Value
Output Token Throughput (tokens/sec),2.50
Request Throughput (per sec),0.50
Request Goodput (per sec),0.25
Request Count (count),2.00
`, "\n", "\r\n"))

	same(t, keysAt(jsonText, 1), "request_throughput request_latency request_goodput request_count time_to_first_token "+
		"time_to_second_token inter_token_latency output_token_throughput output_token_throughput_per_user "+
		"output_sequence_length input_sequence_length input_config sessions")
	opening, _, _ := strings.Cut(strings.Join(strings.Fields(jsonText), ""), `,"request_goodput"`)
	same(t, opening, `{"request_throughput":{"unit":"requests/sec","avg":0.5},"request_latency":{"unit":"ms","avg":1500.0,`+
		`"p1":1010.0,"p5":1050.0,"p10":1100.0,"p25":1250.0,"p50":1500.0,"p75":1750.0,"p90":1900.0,"p95":1950.0,"p99":1990.0,`+
		`"min":1000.0,"max":2000.0,"std":500.0}`)
}

func TestGenAISessionsAreEachTheirOwn(t *testing.T) {
	named := func(id string, r session.Record) session.Record {
		r.SessionID = id
		return r
	}
	warm, failed := named("a", timedTurn(0, 1, 0, 1, 9000)), named("lost", timedTurn(4, 1, 0, 1, 1))
	warm.Warmup, failed.Status = true, session.Failed
	text, _ := exportsOf(t, "profile_export", report.Run{},
		named("a", timedTurn(2, 1, 20, 1, 250)), warm, named("a#2", timedTurn(1, 1, 5, 1, 100)), failed,
		named("a", timedTurn(0, 3, 13, 1, 1000)), named("a", timedTurn(0, 2, 10, 1, 2000)), named("q\"\x1b", timedTurn(3, 1, 0, 1, 500)))
	var file struct {
		Sessions map[string]map[string]struct{ Avg float64 }
	}
	must(t, json.Unmarshal([]byte(text), &file))
	_, sessions, _ := strings.Cut(text, "\n  \"sessions\": {")
	same(t, keysAt(sessions, 2), `a a#2 a#3 q\"\u001b`)
	for id, want := range map[string][3]float64{"a": {2, 1500, 0.5}, "a#2": {1, 100, 10}, "a#3": {1, 250, 4}} {
		m := file.Sessions[id]
		// Without streaming, the time to first token is the latency.
		if got := [3]float64{m["request_count"].Avg, m["time_to_first_token"].Avg, m["request_throughput"].Avg}; got != want {
			t.Errorf("%s has count, TTFT and throughput %v, want %v", id, got, want)
		}
	}
}

func TestGenAIFilesOfAnEmptyRunStayInTheFolder(t *testing.T) {
	jsonText, csvText := exportsOf(t, "x.y", report.Run{Settings: []byte(`{"profile_export_file": "../x.y.json"}`)})
	same(t, keysAt(jsonText, 1), "input_config")
	for _, line := range []string{"p1\r\nRequest Latency (ms)" + strings.Repeat(",N/A", 12) + "\r\n", "sec),N/A\r\nRequest Count (count),N/A\r\n"} {
		if !strings.Contains(csvText, line) {
			t.Errorf("no %q in\n%s", line, csvText)
		}
	}
}

func TestGenAISessionsEndAtTenThousand(t *testing.T) {
	records := make([]session.Record, 10_001)
	for i := range records {
		records[i] = session.Record{Session: i, Turn: 1, Status: session.Skipped}
	}
	run := report.Run{Settings: []byte(`{"session_concurrency": 1}`)}
	text, _ := exportsOf(t, "profile_export", run, records[1:]...)
	same(t, keysAt(text, 1), "input_config sessions")
	text, _ = exportsOf(t, "profile_export", run, records...)
	same(t, keysAt(text, 1), "input_config sessions_note")
}
