package page

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Axis is one side of a chart. A linear axis includes 0, unless it is Ordinal.
type Axis struct {
	Label      string
	Unit       string   // as in "ms" or "%"
	Log        bool     // values of 0 and less are not drawn
	Whole      bool     // ticks only at whole numbers
	Ordinal    bool     // whole numbers from 1, such as those of turns
	Reach      float64  // the axis goes at least this far, such as 100 for percent
	Categories []string // for X only: a point's X is an index into these
}

func (a Axis) title() string {
	notes := a.Unit
	if a.Log {
		notes = strings.TrimPrefix(notes+", log scale", ", ")
	}
	if notes == "" {
		return a.Label
	}
	return a.Label + " (" + notes + ")"
}

// contains reports whether v can be drawn on the axis.
func (a Axis) contains(v float64) bool {
	if len(a.Categories) > 0 {
		return v >= 0 && v < float64(len(a.Categories))
	}
	return math.Abs(v) < 1e18 && (!a.Log || v > 0) // false for NaN
}

// describe gives v with its unit, for a tooltip.
func (a Axis) describe(v float64) string {
	if len(a.Categories) > 0 {
		return a.Categories[int(v)]
	}
	return strings.TrimSpace(number(v) + " " + a.Unit)
}

// scale maps values to percent of the plot.
type scale struct {
	low, high float64
	log       bool
	ticks     []float64
}

func (s scale) percent(v float64) float64 {
	if s.log {
		return 100 * math.Log(v/s.low) / math.Log(s.high/s.low)
	}
	return 100 * (v - s.low) / (s.high - s.low)
}

// maxSteps keeps tick labels apart on a phone.
const maxSteps = 6

// fit chooses round ends and ticks around values, all of which the axis contains.
func (a Axis) fit(values []float64) scale {
	if n := len(a.Categories); n > 0 {
		return scale{low: -0.5, high: float64(n) - 0.5}
	}
	low, high := math.Inf(1), a.Reach
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	if a.Log {
		return logScale(low, high)
	}
	if a.Ordinal {
		return ordinalScale(high)
	}
	return linearScale(min(low, 0), high, a.Whole)
}

// ordinalScale has its first tick at 1, and round ones after that.
func ordinalScale(high float64) scale {
	s := linearScale(0, max(high, 2), true)
	s.low, s.ticks[0] = 1, 1
	s.ticks = slices.Compact(s.ticks)
	return s
}

func linearScale(low, high float64, whole bool) scale {
	if high-low < 1e-9 {
		high = low + 1
	}
	minStep := (high - low) / maxSteps
	if whole {
		minStep = max(minStep, 1)
	}
	step := roundUp(minStep)
	first, last := math.Floor(low/step), math.Ceil(high/step-1e-9)
	s := scale{low: first * step, high: last * step}
	for i := first; i <= last; i++ {
		s.ticks = append(s.ticks, i*step)
	}
	return s
}

func logScale(low, high float64) scale {
	s := scale{log: true, low: 1 / roundUp(1/low), high: roundUp(high)}
	if s.high < s.low*1.5 {
		s.high = roundUp(s.low * 1.5)
	}
	if s.high/s.low <= 101 {
		for v := s.low; v < s.high*1.01; v = roundUp(v * 1.5) {
			s.ticks = append(s.ticks, v)
		}
		return s
	}
	first, last := math.Ceil(math.Log10(s.low)-1e-9), math.Log10(s.high)+1e-9
	for power := first; power <= last; power += math.Ceil((last - first) / maxSteps) {
		s.ticks = append(s.ticks, math.Pow(10, power))
	}
	return s
}

// roundUp gives the next of 1, 2 or 5 times a power of ten.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= v*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

// number keeps four significant digits, and every digit before the point.
func number(v float64) string {
	if math.Abs(v) >= 1000 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// label is the text of a tick, short enough for the margin.
func (s scale) label(v float64) string {
	size := max(s.high, -s.low)
	switch {
	case math.Abs(v) >= 1e6:
		return number(v/1e6) + "M"
	case math.Abs(v) >= 1e3 && size >= 1e4:
		return number(v/1e3) + "k"
	}
	return number(v)
}
