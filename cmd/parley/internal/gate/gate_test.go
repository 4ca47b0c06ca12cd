package gate

import (
	"strings"
	"testing"

	"example.com/parley/report"
)

func TestVerdict(t *testing.T) {
	type summary = report.Summary
	for want, change := range map[string]func(*summary){
		"passed: 999 of 1000 turns were good (99.9%), which meets --attainment 99.9%.": func(*summary) {},
		"failed: 998 of 1000 turns were good (99.8%), below --attainment 99.9%.":       func(s *summary) { s.Goodput.Good-- },
		"could not be measured in 7,":        func(s *summary) { s.Goodput.Good, s.Goodput.Unmeasured = 993, 7 },
		"failed: 0 of 5 turns were good":     func(s *summary) { s.Goodput = &report.Goodput{Unmeasured: 5} },
		"failed: --attainment cannot pass":   func(s *summary) { s.Goodput = &report.Goodput{} },
		"failed: the run was cut short":      func(s *summary) { s.Stopped = "interrupted" },
		"cut short, so it cannot pass":       func(s *summary) { s.Complete = false },
		"failed: 1 of 1000 sent turns":       func(s *summary) { s.Counts = report.Counts{OK: 999, Failed: 1} },
		"failed: --max-error-rate cannot":    func(s *summary) { s.Run.Gate.Attainment, s.Turns = 0, nil },
		"passed: 0 of 1000 sent turns":       func(s *summary) { s.Run.Gate.Attainment = 0 },
		"failed: 2 of 1002 measured turns f": func(s *summary) { s.SubAgentTurns = []report.Turn{{Failed: 2}} },
	} {
		s := &summary{
			Run: report.Run{Gate: &report.Gate{Attainment: 0.999}}, Complete: true,
			Counts: report.Counts{OK: 1000}, Turns: []report.Turn{{Count: 1000}}, Goodput: &report.Goodput{Good: 999, Judged: 1000},
		}
		change(s)
		if got := Verdict(s); !strings.Contains(got, want) || (Check(s) == nil) != strings.HasPrefix(want, "passed") {
			t.Errorf("got %q and the error %v, want %q", got, Check(s), want)
		}
	}
}
