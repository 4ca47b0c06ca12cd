package main

import (
	"fmt"

	"example.com/parley/report"
)

// checkErrorRate holds --max-error-rate against all turns, and against the measured ones, which a long warm-up would outnumber.
func (f *outputFlags) checkErrorRate(s *report.Summary) error {
	check := func(failed, ended int, which string) error {
		if failed > 0 && float64(failed)/float64(ended) > f.MaxErrorRate {
			return fmt.Errorf("%d of %d %s turns failed, more than --max-error-rate %v allows", failed, ended, which, f.MaxErrorRate)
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
	for _, turn := range s.Turns {
		failed, ended = failed+turn.Failed, ended+turn.Failed+turn.Count
	}
	return failed, ended
}
