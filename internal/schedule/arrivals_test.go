package schedule

import (
	"slices"
	"testing"
	"time"

	"example.com/parley/dataset"
)

func TestInitialSessionsDoNotDelayTheArrivals(t *testing.T) {
	a := newArrivals(make(dataset.Sessions, 5), Config{Rate: 1, Even: true, Initial: 2, Plays: func(int) bool { return true }})
	var got []time.Duration
	for next := a.pop(); next != nil; next = a.pop() {
		got = append(got, next.at)
	}
	if want := []time.Duration{0, 0, 0, time.Second, 2 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
