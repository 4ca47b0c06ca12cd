package render

import (
	"fmt"
	"math"
	"strconv"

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
		return Unknown
	}
	scale := math.Pow10(decimals)
	return fixed(math.Floor(float64(g.Good)*100*scale/float64(g.Judged))/scale, decimals) + "%"
}

func goodputParts(g *report.Goodput) []string {
	parts := []string{fmt.Sprintf("Goodput: %s of %s good (%s)", integer(g.Good), Count(g.Judged, "turn"), Attainment(g, 1))}
	if g.Judged == 0 {
		parts[0] = "Goodput: unknown, since no turn could be judged"
	}
	for _, l := range g.Limits {
		if g.Judged > 0 { // or "0 missed" would read as a pass
			parts = append(parts, integer(l.Missed)+" missed "+LimitText(l.Limit))
		}
	}
	if g.Failed > 0 {
		parts = append(parts, integer(g.Failed)+" failed")
	}
	if g.Empty > 0 {
		parts = append(parts, integer(g.Empty)+" empty")
	}
	if g.Unmeasured > 0 {
		parts = append(parts, integer(g.Unmeasured)+" not measured")
	}
	return parts
}
