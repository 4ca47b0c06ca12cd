package report

import (
	"strings"
	"testing"

	"example.com/parley/session"
)

// heldLoop keeps each slot busy for 20 s with turns of 100 ms, but for holdMS at each of the given seconds.
// late marks the turn before such a hold and the turn after it.
func heldLoop(slots int, holdMS float64, at []float64, late func(before, after *session.Record)) (records []session.Record) {
	for slot := range slots {
		holds := at
		for ms := 100 * float64(slot) / float64(slots); ms < 20_000; ms += 100 {
			held := len(holds) > 0 && ms >= 1000*holds[0]
			if held {
				ms, holds = ms+holdMS, holds[1:]
			}
			r := okTurn(1, ms, 100)
			r.LagMS, r.ReadLagMS = new(0.1), new(0.1)
			records = append(records, r)
			if n := len(records); held {
				late(&records[n-2], &records[n-1])
			}
		}
	}
	return records
}

func TestAStallIsJudgedByTimeLost(t *testing.T) {
	t.Parallel()
	type record = session.Record
	read := func(ms float64) func(_, _ *record) { return func(r, _ *record) { r.ReadLagMS = &ms } }
	for name, c := range map[string]struct {
		holdMS float64
		at     []float64
		late   func(before, after *record)
		want   string
	}{
		"a late read":      {6000, []float64{7}, read(6000), "stalled for 6.0 s"},
		"a late send":      {6000, []float64{7}, func(_, r *record) { r.LagMS = new(6000.0) }, "stalled for 6.0 s"},
		"both":             {6000, []float64{7}, func(a, b *record) { a.ReadLagMS, b.LagMS = new(6000.0), new(6000.0) }, "stalled for 6.0 s"},
		"a timeout":        {6000, []float64{7}, func(r, _ *record) { r.Status, r.ReadLagMS = session.Failed, new(6000.0) }, "stalled for 6.0 s"},
		"two stalls":       {3000, []float64{2, 9}, read(3000), "stalled for 6.0 s"},
		"a hiccup":         {300, []float64{7}, read(300), ""},
		"a think time":     {6000, []float64{7}, func(_, _ *record) {}, ""},
		"a slow server":    {6000, []float64{7}, func(r, _ *record) { r.EndMS = new(6100.0) }, ""},
		"others were sent": {0, []float64{7}, func(_, r *record) { r.LagMS = new(2000.0) }, ""},
	} {
		for _, slots := range []int{1, 2, 50} {
			got := messageOf(summarize(t, Run{}, heldLoop(slots, c.holdMS, c.at, c.late)...), "client_overloaded")
			if !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("%s in %d slots: got %q, want %q", name, slots, got, c.want)
			}
		}
	}
}
