package html

import (
	"html"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

var pageStart = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// pageOf writes a run folder, and returns its page.
func pageOf(t *testing.T, run report.Run, records []session.Record, samples ...report.ServerSample) string {
	t.Helper()
	dir := t.TempDir()
	run.StartedAt = pageStart
	w, err := report.Create(dir, run)
	must(t, err)
	for _, r := range records {
		must(t, w.Add(r))
	}
	for _, sample := range samples {
		must(t, w.AddServerSample(sample))
	}
	must(t, w.Close(""))
	s, err := report.Summarize(dir)
	must(t, err)
	var out strings.Builder
	must(t, Write(&out, s))
	return out.String()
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
		SentAt: pageStart.Add(time.Duration(sentS * float64(time.Second))).Format(session.TimeLayout),
		Result: session.Result{TTFTMS: &ttftMS, LatencyMS: &latencyMS, PromptTokens: new(100 * turn), OutputTokens: new(5)},
	}
}

func checkPage(t *testing.T, got string, wanted, unwanted []string) {
	t.Helper()
	got = html.UnescapeString(got)
	for _, text := range wanted {
		if !strings.Contains(got, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	for _, text := range append(unwanted, "NaN", "ZgotmplZ") {
		if strings.Contains(got, text) {
			t.Errorf("the page has %q", text)
		}
	}
}

// The run lasts 60 s, so that a window of the load is a second.
func TestPageShowsWhatHappened(t *testing.T) {
	warm, first, second := timedTurn(0, 1, 0, 7777, 10_000), timedTurn(1, 1, 4.5, 1000, 15_500), timedTurn(1, 2, 50, 3000, 10_000)
	warm.Warmup = true
	second.IdleMS, second.WaitMS, second.ResponseID = new(30_000.0), new(2000.0), "resp-2"
	const at = "\nTime since the first send: "
	checkPage(t, pageOf(t, report.Run{Streaming: true}, []session.Record{second, warm, first}), []string{
		"In flight: 1" + at + "3.5 s", "In flight: 1.5" + at + "4.5 s", "In flight: 2" + at + "9.5 s", "In flight: 0" + at + "20.5 s",
		"Thinking: 1" + at + "47.5 s", "Thinking: 0" + at + "48.5 s", "Waiting to send: 1" + at + "48.5 s",
		"Ok: 0.05 turns/s", "p50: 2000 ms" + at + "30 s", "p90: 2800 ms" + at + "30 s",
		"Thinking: 28 s\nSession s1, turn 2", "Waiting: 5 s\nSession s1, turn 2", "Generating: 7 s\nSession s1, turn 2",
		"p50: 1000 ms\nTurn: 1", "Later turns: 3000 ms\nPrompt with history: 200 tokens",
		"Response id</th></tr>\n" + `<tr><td class="words">s1</td><td>2</td><td>3,000</td><td>10,000</td><td>200</td><td>-</td><td>5</td>` +
			`<td>30.0</td><td>2026-01-02 03:04:55.000</td><td class="words">resp-2</td>`,
		"reported no cached tokens", "No turn failed.",
	}, []string{"7777", "7,777", "Cached: ", "sample:"})
}

func TestPageShowsCacheAndServer(t *testing.T) {
	records := []session.Record{timedTurn(0, 1, 0, 10, 1000), timedTurn(0, 2, 4, 10, 1000), timedTurn(0, 3, 35, 40, 25_000)}
	records[1].IdleMS, records[1].ReusableTokens = new(3000.0), new(100)
	records[2].IdleMS, records[2].ReusableTokens = new(30_000.0), new(200)
	run := report.Run{Streaming: true}
	checkPage(t, pageOf(t, run, records), []string{"TTFT p50: 40 ms\nIdle before the turn: 20-60 s"}, []string{"Cache hits", "own metrics"})

	records[1].CachedTokens, records[2].CachedTokens = new(80), new(0)
	sample := func(ms time.Duration, queued float64) report.ServerSample {
		return report.ServerSample{At: pageStart.Add(ms * time.Millisecond), URL: "http://gpu/metrics", Queued: &queued, KVUse: new(0.25)}
	}
	checkPage(t, pageOf(t, run, records, sample(-500, 99), sample(2200, 3), sample(2600, 6), sample(9000, 0)), []string{
		"cached: 80 %\nIdle before the turn: 2-5 s", "cached: 0 %\nIdle before the turn: 20-60 s", "Cached: 40 %\nTurn: 2",
		"gpu: 4.5\nTime since the first send: 2.4 s", "gpu: 0\nTime since the first send: 9 s", "gpu: 25 %",
	}, []string{"gpu: 99", "Running requests"})
}

func TestPageWithoutStreamingHasNoFirstToken(t *testing.T) {
	checkPage(t, pageOf(t, report.Run{}, []session.Record{timedTurn(0, 1, 0, 900, 900)}),
		[]string{"Latency percentiles by turn", "First turns: 900 ms", "Waiting: 0.9 s"},
		[]string{"TTFT over time", "Generating", "Slowest first tokens"})
}

func TestPageOfFailures(t *testing.T) {
	var records []session.Record
	for id, message := range []string{"later", "earliest"} {
		r := timedTurn(id, 1, float64(1-id), 0, 0)
		r.Status = session.Failed
		r.Result = session.Result{EndMS: new(50.0), Error: &session.Failure{Kind: session.KindRateLimited, HTTPStatus: 429, Message: message}}
		records = append(records, r)
	}
	checkPage(t, pageOf(t, report.Run{Streaming: true}, records),
		[]string{"rate_limited</td><td>429</td><td>2</td>", ">earliest</td>", "Failed: 0.05 s", "no timings"},
		[]string{">later</td>", "percentiles by turn", "Slowest", "No findings"})
	checkPage(t, pageOf(t, report.Run{}, nil), []string{"no timings"}, []string{"<svg"})
}

// Quotes grow fivefold when escaped.
func TestPageIsSmallAndIgnoresOrder(t *testing.T) {
	long := strings.Repeat(`"`, 50_000)
	var records []session.Record
	for id := range 60 {
		turns := 25
		if id == 0 {
			turns = 600
		}
		for turn := 1; turn <= turns; turn++ {
			r := timedTurn(id, turn, float64(id+3*turn), float64(id*turn%13+1), 1000)
			r.SessionID, r.IdleMS, r.CachedTokens = long[:50], new(2000.0), new(60*id)
			if turn == 25 && id > 0 {
				r.Status, r.Error = session.Failed, &session.Failure{Kind: session.KindHTTP, HTTPStatus: 400 + id, Message: long[:2000]}
			}
			records = append(records, r)
		}
	}
	run := report.Run{Streaming: true, Models: []string{long}, Command: []string{"parley", long}}
	var samples []report.ServerSample
	for i := range 10 * loadWindows {
		samples = append(samples, report.ServerSample{
			At: pageStart.Add(time.Duration(i) * 3 * time.Second), URL: display.Integer(i%10) + long[:50], Queued: new(1.0), Running: new(2.0), KVUse: new(0.5),
		})
	}
	got := pageOf(t, run, records, samples...)
	if len(got) > 1_750_000 {
		t.Errorf("the page has %d bytes", len(got))
	}
	checkPage(t, got, []string{
		"1,000 of 2,016 turns", "40 of 60 sessions", "first 20 turns", "40 of 59 rows", "pooled in ranges", "too long to show", "8 of 10 servers",
	}, nil)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	// A finding may quote whichever failure came first in the file.
	_, want, _ := strings.Cut(got, "<section>")
	if _, again, _ := strings.Cut(pageOf(t, run, records, samples...), "<section>"); again != want {
		t.Error("the order of the records changed the page")
	}
}

func TestShellReadsTheCommandBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	args := []string{"--a=b", "", "it's", `{"k": "$HOME"}`, "two\nlines", "*", "~", `a\b`, "é #", strings.Repeat("x", 120), "end"}
	out, err := exec.Command("sh", "-c", display.Command(append([]string{"printf", "%s|"}, args...))).Output()
	must(t, err)
	if got := strings.Split(strings.TrimSuffix(string(out), "|"), "|"); !slices.Equal(got, args) {
		t.Errorf("got %q", got)
	}
}

func TestCommandWithInvisibleCharactersIsNotShown(t *testing.T) {
	for arg, shown := range map[string]bool{"a\tb\n日本": true, "a\x1b[2K": false, "a\u202eb": false} {
		if code := commandSection(report.Run{Command: []string{"parley", arg}}).Code; (code != "") != shown {
			t.Errorf("%q: got %q", arg, code)
		}
	}
}
