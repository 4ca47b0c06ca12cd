package report

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// okTurn has 100 tokens in and 10 out, and a first token after a tenth of its latency.
func okTurn(turn int, sentMS, latencyMS float64) session.Record {
	return session.Record{
		Turn: turn, Status: session.OK, SentAt: start.Add(millis.Duration(sentMS)).Format(session.TimeLayout),
		Result: session.Result{
			TTFTMS: new(latencyMS / 10), LatencyMS: &latencyMS, EndMS: &latencyMS,
			PromptTokens: new(100), MaxTokens: new(10), OutputTokens: new(10),
		},
	}
}

func save(t testing.TB, run Run, records ...session.Record) string {
	t.Helper()
	dir := t.TempDir()
	run.StartedAt = start
	w, err := Create(dir, run)
	must(t, err)
	for _, r := range records {
		must(t, w.Add(r))
	}
	must(t, w.Close(""))
	return dir
}

func summarize(t *testing.T, run Run, records ...session.Record) *Summary {
	t.Helper()
	s, err := Summarize(save(t, run, records...))
	must(t, err)
	return s
}

// The wanted values are from Python's statistics.quantiles(method="inclusive"), which is NumPy's default rule, and pstdev.
func TestDistributionFollowsNumPy(t *testing.T) {
	var records []session.Record
	for _, latency := range []float64{61.2, 18.04, 402.77, 44.63, 70.11, 122.35, 44.63, 39.5, 371.9, 25.001, 88.8, 52.25, 30} {
		records = append(records, okTurn(1, 0, latency))
	}
	d := summarize(t, Run{}, records...).Metrics[RequestLatency]
	got := []float64{float64(d.Count), d.Avg, d.Std, d.Min, d.Max, d.P1, d.P5, d.P10, d.P25, d.P50, d.P75, d.P90, d.P95, d.P99}
	want := []float64{13, 105.47546153846153, 123.27194033868334, 18.04, 402.77,
		18.87532, 22.2166, 26.0008, 39.5, 52.25, 88.8, 321.99, 384.248, 399.0656}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestWhatMetricsCover(t *testing.T) {
	warm, failed, empty := okTurn(1, 0, 900), okTurn(2, 2000, 7000), okTurn(1, 1000, 50)
	warm.Warmup, failed.Status = true, session.Failed
	empty.TTFTMS, empty.LatencyMS, empty.OutputTokens = nil, nil, new(0)
	first, second := okTurn(1, 1000, 1000), okTurn(2, 2000, 3000)
	first.WaitMS, first.ConnectMS, first.LagMS, first.ITLMS = new(4.0), new(2.0), new(1.0), new(20.0)
	second.EndMS = new(3500.0)
	s := summarize(t, Run{}, warm, failed, empty, first, second, session.Record{Turn: 3, Status: session.Skipped})

	if want := (Counts{Planned: 6, OK: 4, Failed: 1, Skipped: 1}); s.Counts != want {
		t.Errorf("counts = %+v, want %+v", s.Counts, want)
	}
	// The work runs from 1 s to the last token at 5 s.
	want := map[string]float64{
		RequestLatency: 2000, TimeToFirstToken: 200, UserWait: 203.5, InterTokenLatency: 20, ThroughputPerUser: 50, Lag: 1,
		OutputSequenceLength: 10, InputSequenceLength: 100, RequestCount: 2, RequestThroughput: 0.75, OutputTokenThroughput: 5,
	}
	for key, avg := range want {
		near(t, key, s.Metrics[key].Avg, avg)
	}
	if len(s.Metrics) != len(want) {
		t.Errorf("a metric without data is present: %v", s.Metrics)
	}
	if len(s.Turns) != 2 || s.Turns[0].Count != 2 || s.Turns[1].Count != 1 || s.Turns[1].Failed != 1 {
		t.Errorf("turns = %+v", s.Turns)
	}
}

func TestRunWithoutOKTurns(t *testing.T) {
	for _, records := range [][]session.Record{nil, {{Turn: 1, Status: session.Failed}}} {
		s := summarize(t, Run{}, records...)
		if _, err := json.Marshal(s); err != nil || len(s.Metrics) != 0 || s.Steady != nil || s.DurationS != 0 {
			t.Errorf("summary = %+v, error %v", s, err)
		}
	}
}

func TestTurnRow(t *testing.T) {
	a, b, c := okTurn(1, 0, 1000), okTurn(2, 500, 2000), okTurn(2, 5000, 100)
	b.CachedTokens, b.ReusableTokens = new(30), new(80)
	c.PromptTokens, c.ReusableTokens = new(300), new(280)
	turns := summarize(t, Run{}, a, b, c).Turns
	near(t, "turn 1 in flight", *turns[0].InFlight, 1.5)
	near(t, "turn 2 in flight", *turns[1].InFlight, (1.25+1)/2)
	near(t, "prompt", *turns[1].PromptTokens, 200)
	near(t, "cached", *turns[1].CachedShare, 0.3)
	near(t, "reusable", *turns[1].ReusableShare, 0.9)
	if turns[0].CachedShare != nil {
		t.Error("an unknown share has a value")
	}
}

func TestRangesPoolDeepTurns(t *testing.T) {
	var records []session.Record
	for turn := 1; turn <= 60; turn++ {
		records = append(records, okTurn(turn, float64(100*turn), float64(turn)))
	}
	s := summarize(t, Run{}, records...)
	var got [][2]int
	for _, r := range s.Ranges {
		got = append(got, [2]int{r.Turn, r.LastTurn})
	}
	want := [][2]int{{1}, {2}, {3}, {4}, {5}, {6, 10}, {11, 20}, {21, 50}, {51, 60}}
	if len(s.Turns) != 60 || !slices.Equal(got, want) {
		t.Fatalf("%d turns in ranges %v", len(s.Turns), got)
	}
	near(t, "p90 of 11 to 20", s.Ranges[6].Metrics[RequestLatency].P90, 19.1)
}

// closedLoop has slots that each serve one-turn sessions of a second, back to back, and open stagger ms apart.
func closedLoop(slots, rounds int, stagger float64) (records []session.Record) {
	for round := range rounds {
		for slot := range slots {
			records = append(records, okTurn(1, float64(1000*round)+stagger*float64(slot), 1000))
		}
	}
	return records
}

func TestSteadyThroughputIsTheWindows(t *testing.T) {
	warmed, stopped := closedLoop(10, 8, 100), closedLoop(10, 8, 100)
	for i := range 10 {
		warmed[i].Warmup = true
		stopped[70+i].Status = session.Cancelled
	}
	ramp := Run{Load: Load{RampUpMS: 1000}}
	for name, c := range map[string]struct {
		s      *Summary
		startS float64
	}{
		"burst":     {summarize(t, Run{}, closedLoop(10, 8, 0)...), 0},
		"ramp":      {summarize(t, ramp, closedLoop(10, 8, 100)...), 1},
		"warm-up":   {summarize(t, Run{}, warmed...), 1.9},
		"cancelled": {summarize(t, ramp, stopped...), 1},
	} {
		if c.s.Steady == nil {
			t.Fatalf("%s: no steady figures", name)
		}
		near(t, name+": start", c.s.Steady.StartS, c.startS)
		near(t, name+": requests a second", c.s.Steady.Metrics[RequestThroughput].Avg, 10)
		if got := c.s.Steady.Metrics[OutputTokenThroughput].Avg; math.Abs(got-100) > 0.5 {
			t.Errorf("%s: %v tokens a second, want 100", name, got)
		}
	}
}

func TestOneBurstIsNotSteady(t *testing.T) {
	if s := summarize(t, Run{}, closedLoop(500, 1, 0.1)...); s.Steady != nil {
		t.Errorf("steady = %+v", s.Steady)
	}
}

func randomTurns(n int) []session.Record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]session.Record, n)
	for i := range records {
		records[i] = okTurn(1+i%20, float64(10*i), 500*random.Float64())
	}
	return records
}

func TestOrderOfRecordsDoesNotMatter(t *testing.T) {
	records := randomTurns(500)
	forward, err := json.Marshal(summarize(t, Run{}, records...))
	must(t, err)
	slices.Reverse(records)
	backward, err := json.Marshal(summarize(t, Run{}, records...))
	must(t, err)
	if !slices.Equal(forward, backward) {
		t.Error("the summaries differ")
	}
}

func BenchmarkSummarize(b *testing.B) {
	dir := save(b, Run{}, randomTurns(200_000)...)
	b.ReportAllocs()
	for b.Loop() {
		_, err := Summarize(dir)
		must(b, err)
	}
}
