package capacity

import (
	"slices"
	"testing"
)

// trace searches a server that holds exactly so many sessions.
func trace(truth, start, top int) (tried []int, most int) {
	_ = search{start: start, top: top}.run(func(sessions int) (bool, error) {
		tried = append(tried, sessions)
		if sessions <= truth {
			most = sessions
		}
		return sessions <= truth, nil
	})
	return tried, most
}

func TestSearchDoublesOrHalvesThenBisects(t *testing.T) {
	for truth, want := range map[int][]int{
		0:    {16, 8, 4, 2, 1},
		5:    {16, 8, 4, 6, 5},
		50:   {16, 32, 64, 45, 54, 49, 51},
		1000: {16, 32, 64, 100},
	} {
		if got, _ := trace(truth, 16, 100); !slices.Equal(got, want) {
			t.Errorf("a server that holds %d: tried %v, want %v", truth, got, want)
		}
	}
}

func TestSearchLandsCloseFromAnyStart(t *testing.T) {
	for _, top := range []int{1, 2, 100, 4096, 100_000} {
		for _, start := range []int{1, min(3, top), min(16, top), top} {
			for truth := 0; truth < 2*top; truth += 1 + truth/50 {
				tried, most := trace(truth, start, top)
				distinct := slices.Compact(slices.Sorted(slices.Values(tried)))
				if len(tried) > 12 || len(distinct) < len(tried) || slices.Max(tried) > top || float64(most) < 0.85*float64(min(truth, top)) {
					t.Fatalf("a server that holds %d, with a top of %d: tried %v and found %d", truth, top, tried, most)
				}
			}
		}
	}
}
