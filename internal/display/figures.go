package display

import (
	"fmt"
	"math"
	"strconv"
)

const (
	// RoughMark follows a percentile that has too few samples above it.
	RoughMark = "*"
	// RoughNote explains RoughMark.
	RoughNote       = RoughMark + " Rough: fewer than 5 samples lie above this percentile."
	minSamplesAbove = 5
)

// Percentile writes the value at percent of so many samples, and marks it if it is rough.
func Percentile(value float64, percent, samples, decimals int) string {
	if last := samples - 1; last-last*percent/100 < minSamplesAbove {
		return Number(value, decimals) + RoughMark
	}
	return Number(value, decimals)
}

// Approximate writes v to two significant digits, with a mark, for a figure that more digits would overstate.
func Approximate(v float64) string {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 1, 64), 64)
	switch {
	case v >= 1e6:
		return "~" + strconv.FormatFloat(v/1e6, 'f', -1, 64) + "M"
	case v >= 10 || v == 0:
		return "~" + Fixed(v, 0)
	case v >= 1:
		return "~" + Fixed(v, 1)
	}
	return "~" + Fixed(v, 2)
}

// TurnName writes a turn's number, or a range if last is not 0, in four columns.
func TurnName(first, last int) string {
	if last != 0 {
		return fmt.Sprintf("%4s", fmt.Sprintf("%d-%d", first, last))
	}
	return fmt.Sprintf("%4d", first)
}

// Limit writes an upper or lower limit, such as "Time to First Token ≤ 500 ms".
func Limit(label string, lower bool, value float64, unit string) string {
	sign := "≤"
	if lower {
		sign = "≥"
	}
	return fmt.Sprintf("%s %s %s %s", label, sign, strconv.FormatFloat(value, 'f', -1, 64), unit)
}

// Attainment writes the share of good turns. It rounds down, so that a missed target never reads as met.
func Attainment(good, judged, decimals int) string {
	if judged == 0 {
		return Unknown
	}
	scale := math.Pow10(decimals)
	return Fixed(math.Floor(float64(good)*100*scale/float64(judged))/scale, decimals) + "%"
}
