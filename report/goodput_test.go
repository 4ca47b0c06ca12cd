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
