package report

import (
	"strings"
	"testing"

	"example.com/parley/session"
)

// Ten sessions of 2,000 tokens take turns, so a long pause needs room for all ten. Each also follows up at once.
func TestEvictionNamesACacheSize(t *testing.T) {
	var records []session.Record
	for i := range 100 {
		late, soon := okTurn(2, float64(1000*i), 100), okTurn(2, float64(1000*i+500), 100)
		late.IdleMS, late.CachedTokens = new(9400.0), new(0)
		soon.IdleMS, soon.CachedTokens = new(400.0), new(2000)
		for _, r := range []session.Record{late, soon} {
			r.PromptTokens, r.OutputTokens, r.ReusableTokens, r.EndMS = new(2000), new(0), new(2000), new(100.0)
			if r.Warmup = i < 10; r.Warmup && *r.CachedTokens == 0 {
				r.Turn, r.IdleMS, r.ReusableTokens = 1, nil, new(0)
			}
			records = append(records, r)
		}
	}
	for _, f := range summarize(t, Run{}, records...).Findings {
		if f.Code == "cache_evicted" {
			if !strings.Contains(f.Message, "cache of 20,000 tokens") {
				t.Errorf("got %q, want 20,000 tokens", f.Message)
			}
			return
		}
	}
	t.Error("no cache_evicted")
}
