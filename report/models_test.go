package report

import (
	"slices"
	"testing"
)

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
