package report

import (
	"testing"

	"example.com/parley/session"
)

func TestVeryDeepTurnsArePooled(t *testing.T) {
	deep := func(turns int) []Turn {
		records := make([]session.Record, turns)
		for i := range records {
			records[i] = okTurn(i+1, 0, float64(i+1))
		}
		return summarize(t, Run{}, records...).Turns
	}
	if got := deep(1000); len(got) != 1000 {
		t.Errorf("1,000 turns have %d entries", len(got))
	}
	// 1 to 100 alone, then the ranges that end at 200, 500, 1,000, 2,000, 5,000 and 10,000.
	got := deep(10_000)
	if len(got) != 106 {
		t.Fatalf("10,000 turns have %d entries, want 106", len(got))
	}
	if last := got[105]; got[99].Turn != 100 || got[99].LastTurn != 0 || last.Turn != 5001 || last.LastTurn != 10_000 || last.Count != 5000 {
		t.Errorf("got %+v and %+v", got[99], last)
	}
	near(t, "p50 of the last range", got[105].Metrics[RequestLatency].P50, 7500.5)
}
