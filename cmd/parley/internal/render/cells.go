package render

import (
	"fmt"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

func TurnName(t report.Turn) string {
	if t.LastTurn != 0 {
		return fmt.Sprintf("%4s", fmt.Sprintf("%d-%d", t.Turn, t.LastTurn))
	}
	return fmt.Sprintf("%4d", t.Turn)
}

// Percentiles returns a cell for each of percents, which are among 50, 75, 90 and 99. d may be nil.
func Percentiles(d *report.Distribution, decimals int, percents ...int) []string {
	if d == nil {
		return slices.Repeat([]string{display.Unknown}, len(percents))
	}
	values := map[int]float64{50: d.P50, 75: d.P75, 90: d.P90, 99: d.P99}
	cells := make([]string, len(percents))
	for i, percent := range percents {
		cells[i] = display.Number(values[percent], decimals)
		if last := d.Count - 1; last-last*percent/100 < leastAbove {
			cells[i] += display.RoughMark
		}
	}
	return cells
}
