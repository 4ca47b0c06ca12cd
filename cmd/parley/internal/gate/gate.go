// Package gate decides whether a run passes --max-error-rate and --attainment.
// The exit code and summary.md both take the verdict from here, so they agree.
package gate

import (
	"errors"
	"fmt"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// Check returns why the run fails the gate that was saved with it, or nil. What was not measured never passes.
func Check(s *report.Summary) error {
	g := s.Run.Gate
	if g == nil {
		return CheckErrorRate(s, 0)
	}
	if s.Stopped != "" || !s.Complete {
		return errors.New("the run was cut short, so it cannot pass")
	}
	err := CheckErrorRate(s, g.MaxErrorRate)
	if g.Attainment > 0 {
		return errors.Join(checkAttainment(s.Goodput, g.Attainment), err)
	}
	isShard := s.Run.Shard != nil && s.Run.Shard.Count > 1 // A shard may rightly have nothing to play.
	if _, ended := measuredFailures(s); ended == 0 && err == nil && !isShard {
		return errors.New("--max-error-rate cannot pass, since no turn was measured; run for longer, or shorten the warm-up")
	}
	return err
}

// Verdict is what Check found, for people. It is empty if no gate was asked for.
func Verdict(s *report.Summary) string {
	g := s.Run.Gate
	if g == nil {
		return ""
	}
	if err := Check(s); err != nil {
		return fmt.Sprintf("Gate failed: %v.", err)
	}
	if g.Attainment > 0 {
		return fmt.Sprintf("Gate passed: %s, which meets --attainment %s.", goodTurns(s.Goodput), percent(g.Attainment))
	}
	return fmt.Sprintf("Gate passed: %d of %d sent turns failed, within --max-error-rate %v.", s.Counts.Failed, s.Counts.Failed+s.Counts.OK, g.MaxErrorRate)
}

func checkAttainment(g *report.Goodput, target float64) error {
	switch {
	case g == nil || g.Judged+g.Unmeasured == 0:
		return errors.New("--attainment cannot pass, since no turn was judged; run for longer, or shorten the warm-up")
	case g.Judged > 0 && float64(g.Good)/float64(g.Judged) >= target:
		return nil
	case g.Unmeasured > 0:
		return fmt.Errorf("%s, below --attainment %s; the time between tokens could not be measured in %d, which count as not good",
			goodTurns(g), percent(target), g.Unmeasured)
	}
	return fmt.Errorf("%s, below --attainment %s", goodTurns(g), percent(target))
}

func goodTurns(g *report.Goodput) string {
	turns := max(g.Judged, g.Unmeasured)
	return fmt.Sprintf("%d of %d turns were good (%s)", g.Good, turns, display.Attainment(g.Good, turns, 1))
}

func percent(share float64) string { return fmt.Sprintf("%.10g%%", share*100) }

// CheckErrorRate applies --max-error-rate to all turns, and to the measured ones, which a long warm-up would outnumber.
func CheckErrorRate(s *report.Summary, limit float64) error {
	check := func(failed, ended int, which string) error {
		if failed > 0 && float64(failed)/float64(ended) > limit {
			return fmt.Errorf("%d of %d %s turns failed, more than --max-error-rate %v allows", failed, ended, which, limit)
		}
		return nil
	}
	if err := check(s.Counts.Failed, s.Counts.Failed+s.Counts.OK, "sent"); err != nil {
		return err
	}
	failed, ended := measuredFailures(s)
	return check(failed, ended, "measured")
}

// measuredFailures counts the turns after warm-up that failed, and those that were ok or failed.
func measuredFailures(s *report.Summary) (failed, ended int) {
	for _, turn := range slices.Concat(s.Turns, s.SubAgentTurns) {
		failed, ended = failed+turn.Failed, ended+turn.Failed+turn.Count
	}
	return failed, ended
}
