package display

import "testing"

func TestRoughPercentiles(t *testing.T) {
	for percent, least := range map[int]int{50: 10, 90: 42, 99: 402} {
		thin := Percentile(0, percent, least-1, 0)
		solid := Percentile(0, percent, least, 0)
		if thin != "0*" || solid != "0" {
			t.Errorf("p%d of %d and %d samples: %s and %s", percent, least-1, least, thin, solid)
		}
	}
}
