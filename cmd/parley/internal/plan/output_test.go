package plan

import (
	"strings"
	"testing"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/report"
)

func TestWarmupDoesNotDiluteTheErrorRate(t *testing.T) {
	s := &report.Summary{Warmup: 90, Counts: report.Counts{OK: 95, Failed: 5}, Turns: []report.Turn{{Count: 4, Failed: 1}, {Count: 1, Failed: 4}}}
	if err := (&outputFlags{MaxErrorRate: cli.Optional[float64]{Value: 0.1}}).CheckErrorRate(s); err == nil || !strings.Contains(err.Error(), "5 of 10 measured turns") {
		t.Errorf("at 0.1: got %v", err)
	}
	if err := (&outputFlags{MaxErrorRate: cli.Optional[float64]{Value: 0.5}}).CheckErrorRate(s); err != nil {
		t.Errorf("at 0.5: got %v", err)
	}
}
