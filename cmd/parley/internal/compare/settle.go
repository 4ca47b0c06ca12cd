package compare

import (
	"fmt"
	"math"

	"example.com/parley/internal/display"
)

// maxGrowth is how many times the samples an estimate of what would settle a verdict may ask for.
const maxGrowth = 100

// reserve multiplies the samples that would just reach a verdict, which they would do in only half of the tries.
const reserve = 1.5

// settle estimates how many more repeats, or turns of a single run, would give an unclear difference a verdict if the change holds.
func (d *Difference) settle(minChange float64) {
	values, runs := float64(min(d.a.turns, d.b.turns)), max(len(d.a.runs), len(d.b.runs))
	if _, known := d.spreads.margin(d.alpha); !known && d.Metric != failureRate {
		// Nothing is known of the spread, so this is only what an interval takes. The reserve covers turns outside the steady window.
		d.MoreTurns = roundUp(d.turnsPerValue * max(values, reserve*float64(max(minBlocks*d.a.minTurns, d.a.fewestTurns))-values))
		return
	}
	for growth := 1.1; growth*reserve <= maxGrowth; growth *= 1.1 {
		if low, high := d.interval(growth); low == nil || verdict(d.Change, *low, *high, minChange) == Unclear {
			continue
		}
		if runs > 1 {
			d.MoreRepeats = int(math.Round(float64(runs)*growth*reserve)) - min(len(d.a.runs), len(d.b.runs))
		} else {
			d.MoreTurns = roundUp(d.turnsPerValue * values * (growth*reserve - 1))
		}
		return
	}
}

// roundUp keeps two significant digits.
func roundUp(v float64) int {
	unit := math.Pow(10, max(0, math.Floor(math.Log10(v))-1))
	return int(math.Ceil(v/unit) * unit)
}

// open reports whether more samples could settle the difference.
func (d Difference) open() bool {
	return d.Verdict == Unclear && (d.Reason == "" || d.Reason == tooFewTurns)
}

// need says what would settle an open difference.
func (d Difference) need() string {
	switch {
	case d.MoreRepeats > 0:
		return display.Count(d.MoreRepeats, "more repeat")
	case d.MoreTurns > 0:
		return display.Count(d.MoreTurns, "more turn")
	}
	return "over " + display.Integer(maxGrowth) + "× the turns"
}

// shortfall says what a difference without an interval lacks.
func (d Difference) shortfall() string {
	text := "play " + d.need() + " of each scenario"
	if has := min(d.a.turns, d.b.turns); has < d.a.fewestTurns {
		return fmt.Sprintf("a %s needs %d measured values and has %d, so %s", d.Statistic, d.a.fewestTurns, has, text)
	}
	return text
}
