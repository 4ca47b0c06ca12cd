package report

import (
	"slices"
	"testing"
	"unsafe"

	"example.com/parley/session"
)

func TestBreakdownByURL(t *testing.T) {
	at := func(url string, r session.Record) session.Record { r.URL = url; return r }
	warm, failed := at("a", okTurn(1, 0, 9000)), at("b", okTurn(2, 1000, 5))
	warm.Warmup, failed.Status, failed.DelayCapped = true, session.Failed, true
	s := summarize(t, Run{URLs: []string{"a", "b", "idle"}},
		at("b", okTurn(1, 0, 1000)), warm, at("a", okTurn(2, 0, 100)), failed, at("a", okTurn(1, 1700, 300)),
		session.Record{Turn: 3, Status: session.Skipped})
	if len(s.URLs) != 3 || s.DelaysCapped != 1 {
		t.Fatalf("got %+v", s)
	}
	a, b := s.URLs[0], s.URLs[1]
	if a.Sessions != 2 || a.Counts != (Counts{Planned: 3, OK: 3}) || b.Counts != (Counts{Planned: 2, OK: 1, Failed: 1}) {
		t.Errorf("got %+v and %+v", a, b)
	}
	near(t, "latency of a", a.Metrics[RequestLatency].Avg, 200)
	near(t, "latency of b", b.Metrics[RequestLatency].Avg, 1000)
	near(t, "throughput of a", a.Metrics[RequestThroughput].Avg, 1)
	near(t, "throughput of b", b.Metrics[RequestThroughput].Avg, 0.5)

	if one := summarize(t, Run{URLs: []string{"a"}}, warm); one.URLs != nil {
		t.Errorf("a breakdown of one URL: %+v", one.URLs)
	}
}

func TestBreakdownByModel(t *testing.T) {
	of := func(model string, r session.Record) session.Record { r.Model = model; return r }
	run := Run{Models: []string{"sql-lora", "base"}}
	s := summarize(t, run, of("sql-lora", okTurn(1, 0, 1000)), of("base", okTurn(1, 0, 100)), of("base", okTurn(2, 1700, 300)))
	if len(s.Models) != 2 || s.Models[0].Model != "base" || s.Models[0].Sessions != 1 || s.Models[0].Counts.OK != 2 || s.ModelsSent != nil {
		t.Fatalf("got %+v, and %v as sent", s.Models, s.ModelsSent)
	}
	near(t, "latency of base", s.Models[0].Metrics[RequestLatency].Avg, 200)
	near(t, "latency of the adapter", s.Models[1].Metrics[RequestLatency].Avg, 1000)
	near(t, "throughput of the adapter", s.Models[1].Metrics[RequestThroughput].Avg, 0.5)

	if one := summarize(t, run, of("base", okTurn(1, 0, 100))); one.Models != nil {
		t.Errorf("a breakdown of one model: %+v", one.Models)
	}
}

func TestRowStaysSmall(t *testing.T) {
	if size := unsafe.Sizeof(row{}); size > 128 {
		t.Errorf("a row takes %d bytes", size)
	}
}

func TestModelsSentAreNamedIfNotTheRuns(t *testing.T) {
	records := randomTurns(3)
	records[0].Model, records[1].Model, records[2].Model = "b", "a", "b"
	if got := summarize(t, Run{Models: []string{"m"}}, records...).ModelsSent; !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v, want a and b", got)
	}
	if got := summarize(t, Run{Models: []string{"b", "a"}}, records...).ModelsSent; got != nil {
		t.Errorf("got %v, want none", got)
	}
}
