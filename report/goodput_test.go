package report

import (
	"reflect"
	"testing"

	"example.com/parley/session"
)

func TestGoodput(t *testing.T) {
	limits := []Limit{{TimeToFirstToken, 100}, {ThroughputPerUser, 50}}
	type record = session.Record
	var records []record
	for _, change := range []func(*record){
		func(r *record) { r.ITLMS = new(20.0) }, // on both limits
		func(*record) {},                        // one chunk
		func(r *record) { r.WaitMS = new(1.0) },
		func(r *record) { r.Turn, r.TTFTMS, r.ITLMS = 2, new(101.0), new(21.0) },
		func(r *record) { r.Status = session.Failed },
		func(r *record) { r.TTFTMS, r.LatencyMS, r.OutputTokens = nil, nil, new(0) },
		func(r *record) { r.Status, r.TTFTMS, r.LatencyMS = session.Cancelled, nil, nil }, // after waiting for a second
		func(r *record) { r.Status = session.Cancelled },
		func(r *record) { r.Status = session.Skipped },
		func(r *record) { r.Status, r.Warmup = session.Failed, true },
	} {
		r := okTurn(1, 0, 1000)
		change(&r)
		records = append(records, r)
	}
	s := summarize(t, Run{Goodput: limits}, records...)
	want := &Goodput{Judged: 7, Good: 2, Attainment: new(2.0 / 7), Failed: 1, Empty: 1, Limits: []Misses{{limits[0], 3}, {limits[1], 1}}}
	if !reflect.DeepEqual(s.Goodput, want) {
		t.Errorf("got %+v, want %+v", s.Goodput, want)
	}
	near(t, "good turns a second", s.Metrics[RequestGoodput].Avg, 2)
	near(t, "attainment of turn 1", *s.Turns[0].Goodput.Attainment, 2.0/6)

	s = summarize(t, Run{}, records...)
	if _, has := s.Metrics[RequestGoodput]; has || s.Goodput != nil {
		t.Errorf("goodput without limits: %+v", s.Goodput)
	}
}

func TestResumedSessionsKeepTheLoadSteady(t *testing.T) {
	var records []session.Record
	for i := range 30 {
		r := okTurn(3, float64(100*i), 50)
		r.Resumed = true
		records = append(records, r)
	}
	steady := summarize(t, Run{Goodput: []Limit{{RequestLatency, 50}}}, records...).Steady
	if steady == nil || steady.DurationS != 2.9 || steady.Goodput.Good != 30 {
		t.Errorf("got %+v, want 30 good turns in 2.9 s", steady)
	}
}

func TestWhatWasNotMeasuredNeverPasses(t *testing.T) {
	type record = session.Record
	// Each turn starts as ten chunks, 100 ms apart, after a TTFT of 100 ms.
	asIs := func(*record) {}
	oneChunk := func(r *record) { r.Chunks, r.ITLMS, r.MaxGapMS, r.SecondTokenMS = new(1), nil, nil, nil }
	whole := func(r *record) { oneChunk(r); r.TTFTMS = nil }
	buffered := func(r *record) { r.Buffered = true }
	oneRead := func(r *record) { r.TTFTMS, r.ITLMS, r.MaxGapMS, r.StampsMerged = r.LatencyMS, new(0.0), new(0.0), true }
	noITL := func(r *record) { r.ITLMS = nil }
	const passes, misses, unknown = "good", "missed", "unmeasured"
	for i, c := range []struct {
		change func(*record)
		limit  Limit
		want   string
	}{
		{asIs, Limit{InterTokenLatency, 100}, passes},
		{oneChunk, Limit{InterTokenLatency, 1}, passes},
		{oneChunk, Limit{MaxGap, 1}, passes},
		{whole, Limit{TimeToFirstToken, 999}, misses},
		{whole, Limit{UserWait, 999}, misses},
		{whole, Limit{TimeToFirstToken, 1000}, passes},
		{whole, Limit{InterTokenLatency, 500}, unknown},
		{func(r *record) { whole(r); r.OutputTokens = new(1) }, Limit{InterTokenLatency, 1}, passes},
		{buffered, Limit{InterTokenLatency, 500}, unknown},
		{buffered, Limit{MaxGap, 500}, unknown},
		{buffered, Limit{TimeToSecondToken, 500}, unknown},
		{buffered, Limit{ThroughputPerUser, 1}, unknown},
		{buffered, Limit{MaxGap, 99}, misses},
		{buffered, Limit{TimeToFirstToken, 100}, passes},
		{noITL, Limit{InterTokenLatency, 500}, unknown},
		{noITL, Limit{ThroughputPerUser, 1}, unknown},
		{noITL, Limit{MaxGap, 100}, passes},
		{func(r *record) { r.ITLMS = new(0.003) }, Limit{InterTokenLatency, 500}, unknown},
		{oneRead, Limit{MaxGap, 999}, unknown},
		{oneRead, Limit{MaxGap, 1000}, passes},
		{buffered, Limit{InterTokenLatency, 1000}, passes},
	} {
		r := okTurn(1, 0, 1000)
		r.Chunks, r.ITLMS, r.MaxGapMS, r.SecondTokenMS = new(10), new(100.0), new(100.0), new(100.0)
		c.change(&r)
		s := summarize(t, Run{Goodput: []Limit{c.limit}}, r)
		want := map[string]*Goodput{
			passes:  {Judged: 1, Good: 1, Attainment: new(1.0), Limits: []Misses{{c.limit, 0}}},
			misses:  {Judged: 1, Attainment: new(0.0), Limits: []Misses{{c.limit, 1}}},
			unknown: {Unmeasured: 1, Limits: []Misses{{c.limit, 0}}},
		}[c.want]
		_, hasRate := s.Metrics[RequestGoodput]
		if said := messageOf(s, "goodput_unmeasured") != ""; !reflect.DeepEqual(s.Goodput, want) || said != (c.want == unknown) || hasRate == said {
			t.Errorf("case %d, %v: want %s, got %+v, a rate: %v, and %v", i, c.limit, c.want, s.Goodput, hasRate, s.Findings)
		}
	}
}

func TestUnmeasuredTurnsLowerAttainment(t *testing.T) {
	var records []session.Record
	for i := range 10 {
		r := okTurn(1, 0, 1000)
		r.Chunks, r.ITLMS, r.Buffered = new(10), new(5.0), i > 0
		records = append(records, r)
	}
	g := summarize(t, Run{Goodput: []Limit{{InterTokenLatency, 50}}}, records...).Goodput
	if g.Judged != 10 || g.Unmeasured != 9 || *g.Attainment != 0.1 {
		t.Errorf("got %+v, want 1 good turn of 10", g)
	}
}

func TestParseLimitTakesShortNamesAndUnits(t *testing.T) {
	for text, want := range map[string]Limit{
		"ttft:500":      {"time_to_first_token", 500},
		"itl:500us":     {"inter_token_latency", 0.5},
		"latency:1m30s": {"request_latency", 90000},
		"max_gap:1.5s":  {"max_gap", 1500},
	} {
		if got, err := ParseLimit(text); err != nil || got != want {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"ttft:-1s", "ttft:2d", "ttft:", "output_token_throughput_per_user:2s"} {
		if got, err := ParseLimit(text); err == nil {
			t.Errorf("%s gives %v, want an error", text, got)
		}
	}
	if checkLimits([]Limit{{"ttft", 500}}) == nil {
		t.Error("a Limit with a short name passed, though no metric has that name")
	}
}
