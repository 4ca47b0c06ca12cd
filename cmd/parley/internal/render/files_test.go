package render

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/parley/report"
	"example.com/parley/session"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is a run of 60 sessions of 2 to 25 turns.
func sample(t *testing.T) *report.Summary {
	t.Helper()
	dir, start := t.TempDir(), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	w, err := report.Create(dir, report.Run{
		StartedAt: start, Models: []string{"Llama-3.1-8B"}, URLs: []string{"http://localhost:8000/v1/chat/completions"},
		Streaming: true, Load: report.Load{Concurrency: 20, DelayRatio: 0.5},
	})
	must(t, err)
	for id := range 60 {
		for turn := 1; turn <= 2+id%24; turn++ {
			ttft := float64(20 + 3*turn + id*id%47)
			r := session.Record{
				Session: id, Turn: turn, Status: session.OK,
				SentAt: start.Add(time.Duration(id+2*turn) * time.Second).Format(session.TimeLayout),
				Result: session.Result{
					TTFTMS: &ttft, SecondTokenMS: new(19.0), ITLMS: new(20.0), LatencyMS: new(ttft + 980),
					PromptTokens: new(150 * turn), OutputTokens: new(50), ReusableTokens: new(150 * (turn - 1)),
				},
			}
			must(t, w.Add(r))
		}
	}
	must(t, w.Close(""))
	s, err := report.Summarize(dir)
	must(t, err)
	return s
}

func TestFiles(t *testing.T) {
	s, dir := sample(t), t.TempDir()
	must(t, Files(dir, s))

	data, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	must(t, err)
	var read report.Summary
	must(t, json.Unmarshal(data, &read))
	if read.Counts != s.Counts || !reflect.DeepEqual(read.Metrics, s.Metrics) || !reflect.DeepEqual(read.Turns, s.Turns) ||
		!reflect.DeepEqual(read.Steady, s.Steady) || !reflect.DeepEqual(read.Findings, s.Findings) {
		t.Error("summary.json does not read back as the summary")
	}

	data, err = os.ReadFile(filepath.Join(dir, "summary.csv"))
	must(t, err)
	_, err = csv.NewReader(strings.NewReader(string(data))).ReadAll()
	must(t, err)
	for _, want := range []string{"\nall,2,input_sequence_length,tokens,300,60,300,300,0,300,", "\nsteady,,request_throughput,"} {
		if !strings.Contains(string(data), want) {
			t.Errorf("summary.csv lacks %q", want)
		}
	}
}
