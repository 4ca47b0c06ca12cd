package render

import (
	"fmt"
	"math"
	"strconv"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// LimitText writes a limit for people, such as "Time to First Token ≤ 500 ms".
func LimitText(l report.Limit) string {
	m, sign := report.Definition(l.Metric), "≤"
	if l.Lower() {
		sign = "≥"
	}
	return fmt.Sprintf("%s %s %s %s", m.Label, sign, strconv.FormatFloat(l.Value, 'f', -1, 64), m.Unit)
}

// Attainment rounds down, so that 100% means every turn and a missed target never reads as met. g may be nil.
func Attainment(g *report.Goodput, decimals int) string {
	if g == nil || g.Judged == 0 {
		return display.Unknown
	}
	scale := math.Pow10(decimals)
	return display.Fixed(math.Floor(float64(g.Good)*100*scale/float64(g.Judged))/scale, decimals) + "%"
}

func goodputParts(g *report.Goodput) []string {
	parts := []string{fmt.Sprintf("Goodput: %s of %s good (%s)", display.Integer(g.Good), display.Count(g.Judged, "turn"), Attainment(g, 1))}
	if g.Judged == 0 {
		parts[0] = "Goodput: unknown, since no turn could be judged"
	}
	for _, l := range g.Limits {
		if g.Judged > 0 { // or "0 missed" would read as a pass
			parts = append(parts, display.Integer(l.Missed)+" missed "+LimitText(l.Limit))
		}
	}
	if g.Failed > 0 {
		parts = append(parts, display.Integer(g.Failed)+" failed")
	}
	if g.Empty > 0 {
		parts = append(parts, display.Integer(g.Empty)+" empty")
	}
	if g.Unmeasured > 0 {
		parts = append(parts, display.Integer(g.Unmeasured)+" not measured")
	}
	return parts
}
