package workload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/parley/dataset"
)

func trace() dataset.Sessions {
	at := func(seconds time.Duration) *time.Duration { return new(seconds * time.Second) }
	return dataset.Sessions{
		{ID: "late", Turns: []dataset.Turn{{At: at(104)}}},
		{ID: "early", Turns: []dataset.Turn{{At: at(100)}, {At: at(107)}, {At: at(120), Think: at(2)}}},
	}
}

// times lists each turn as At+Think.
func times(src dataset.Source) string {
	var b strings.Builder
	for i := range src.Len() {
		b.WriteString(" " + src.At(i).ID)
		for _, turn := range src.At(i).Turns {
			fmt.Fprintf(&b, " %v+%v", turn.At, turn.Think)
		}
	}
	return strings.ReplaceAll(b.String()[1:], "<nil>", "")
}

func TestTraceStartsAtZeroAndLoopsByItsPeriod(t *testing.T) {
	sorted, period := SortByStart(trace())
	if got, want := times(Loop(sorted, 3, period)), "early 0s+ 7s+ 20s+2s late 4s+ early 8s+ 15s+ 28s+2s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGapsBecomeThinkTimes(t *testing.T) {
	if got, want := times(DropTimestamps(trace())), "late + early + +7s +2s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyStartsStayOnTheClock(t *testing.T) {
	sorted, period := SortByStart(trace())
	if got, want := times(Loop(KeepFirstTimestamps(sorted), 3, period)), "early 0s+ +7s +2s late 4s+ early 8s+ +7s +2s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The last turn thinks for 2 s within a gap of 13 s.
func TestHeldByTimestamps(t *testing.T) {
	for _, c := range []struct {
		speedup float64
		ratio   time.Duration
		want    int
	}{{1, 1, 2}, {1, 6, 2}, {1, 7, 1}, {10, 1, 1}} {
		held, later := HeldByTimestamps(trace(), c.speedup, func(d time.Duration) time.Duration { return d * c.ratio })
		if held != c.want || later != 2 {
			t.Errorf("%+v: got %d of %d", c, held, later)
		}
	}
}
