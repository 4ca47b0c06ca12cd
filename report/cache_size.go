package report

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/internal/lru"
)

// enoughCache says how large an LRU cache would have kept the sessions between their turns. rows include the warm-up,
// which fills the cache too. Records do not say which sessions share an opening, so it counts once for each.
func (ws workspace) enoughCache(rows []row) string {
	bySend := make([]int32, len(rows))
	for i := range bySend {
		bySend[i] = int32(i)
	}
	byEnd := slices.Clone(bySend)
	slices.SortFunc(bySend, func(a, b int32) int { return cmp.Compare(rows[a].sent, rows[b].sent) })
	slices.SortFunc(byEnd, func(a, b int32) int { return cmp.Compare(rows[a].ended, rows[b].ended) })
	position := func(end int64) int {
		i, _ := slices.BinarySearchFunc(byEnd, end, func(r int32, end int64) int { return cmp.Compare(rows[r].ended, end) })
		return min(i, len(rows)-1)
	}

	// A turn takes its room when it is sent, and its tokens are last used when it ends.
	stack, distances := lru.Stack(ws[:len(rows)]), lru.Distances{}
	clear(stack)
	for _, i := range bySend {
		r := &rows[i]
		if r.reuses() {
			// The idle time leads to the end of the turn before. It is rounded, so this errs on the early side.
			before := position(r.sent - int64(float64(r.idle)*(1e6+1)) - 10)
			if !r.warmup {
				distances.Add(max(stack.Since(before), int(r.reusable)), int(r.reusable))
			}
			stack.Add(before, -int(r.reusable))
		}
		stack.Add(position(r.ended), int(max(r.prompt, 0))+int(max(r.output, 0)))
	}
	return fmt.Sprintf("An LRU cache of %s tokens in all would have been enough, and %s for 90%% of the reusable tokens.",
		display.Integer(distances.Size(100)), display.Integer(distances.Size(90)))
}

// withoutWarmup moves the warm-up turns to the end of rows, and returns the others in their order.
func withoutWarmup(rows []row) []row {
	measured := 0
	for i := range rows {
		if !rows[i].warmup {
			rows[measured], rows[i] = rows[i], rows[measured]
			measured++
		}
	}
	return rows[:measured]
}
