package report

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"
)

// Stat is the value of a metric. A throughput or a count is one number, Avg, and has no Distribution.
type Stat struct {
	Unit string  `json:"unit"`
	Avg  float64 `json:"avg"`
	*Distribution
}

// Distribution is the spread of a metric over turns. Percentiles are exact, and interpolate as NumPy's do.
type Distribution struct {
	Count int     `json:"count"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
	Std   float64 `json:"std"` // of the population
	P1    float64 `json:"p1"`
	P5    float64 `json:"p5"`
	P10   float64 `json:"p10"`
	P25   float64 `json:"p25"`
	P50   float64 `json:"p50"`
	P75   float64 `json:"p75"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
}

// describe sorts values, which must not be empty. Sorted, their sums do not depend on the order of the records.
func describe(unit string, values []float64) Stat {
	slices.Sort(values)
	// The stats package fails only on an empty input.
	mean, _ := stats.Mean(values)
	std, _ := stats.StandardDeviationPopulation(values)
	p := func(percent int) float64 { return percentile(values, percent) }
	return Stat{Unit: unit, Avg: mean, Distribution: &Distribution{
		Count: len(values), Min: values[0], Max: values[len(values)-1], Std: std,
		P1: p(1), P5: p(5), P10: p(10), P25: p(25), P50: p(50), P75: p(75), P90: p(90), P95: p(95), P99: p(99),
	}}
}

// percentile hands stats.Percentile only the two values around the rank, because it copies and sorts all it gets.
func percentile(sorted []float64, percent int) float64 {
	rank := (len(sorted) - 1) * percent // in hundredths
	below, between := rank/100, rank%100
	if between == 0 {
		return sorted[below]
	}
	v, _ := stats.Percentile(sorted[below:below+2], float64(between))
	return v
}

// mean accumulates a weighted mean, or a share: the sum of the parts over the sum of the wholes.
type mean struct{ parts, wholes float64 }

// add ignores a pair with an unknown side.
func (m *mean) add(part, whole float64) {
	if !math.IsNaN(part + whole) {
		m.parts += part
		m.wholes += whole
	}
}

func (m *mean) value() *float64 { return known(ratio(m.parts, m.wholes)) }
