package compare

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"
	"gonum.org/v1/gonum/stat/distuv"
)

// statistic sums up the values of a run or a block, of which there is at least one.
type statistic struct {
	name     string
	of       func([]float64) float64
	minTurns int // of a block
}

var (
	p50  = statistic{"p50", func(v []float64) float64 { return percentile(v, 50) }, 5}
	p90  = statistic{"p90", func(v []float64) float64 { return percentile(v, 90) }, 10}
	rate = statistic{"avg", mean, 5}
)

// The stats package fails only on an empty input.
func percentile(values []float64, percent float64) float64 {
	v, _ := stats.Percentile(values, percent)
	return v
}

func mean(values []float64) float64 {
	v, _ := stats.Mean(values)
	return v
}

// estimate is a statistic of one scenario, with its value in each sample: the runs, or the blocks of a single run.
type estimate struct {
	value   float64
	samples []float64
	turns   int
}

func (s statistic) estimate(runs []series) (e estimate, known bool) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r series) bool { return len(r.points) == 0 })
	if len(runs) == 0 {
		return e, false
	}
	for _, r := range runs {
		e.samples = append(e.samples, s.of(r.values()))
		e.turns += len(r.points)
	}
	e.value = mean(e.samples)
	if len(runs) == 1 {
		e.samples = nil
		for _, block := range runs[0].blocks(s.minTurns) {
			e.samples = append(e.samples, s.of(block))
		}
	}
	return e, true
}

// variance is that of scale(e.value). Spread is taken around the value itself and not the mean
// of the samples, so that the bias of a percentile of a short block widens the interval.
func (e estimate) variance(scale func(float64) float64) float64 {
	var squares float64
	for _, sample := range e.samples {
		squares += math.Pow(scale(sample)-scale(e.value), 2)
	}
	n := float64(len(e.samples))
	return squares / (n * (n - 1))
}

// margin is half the width of Welch's interval for scale(b) − scale(a), which misses with a chance of alpha.
func margin(a, b estimate, scale func(float64) float64, alpha float64) (half float64, known bool) {
	if len(a.samples) < 2 || len(b.samples) < 2 {
		return 0, false
	}
	va, vb := a.variance(scale), b.variance(scale)
	if sum := va + vb; sum == 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return 0, sum == 0
	}
	freedom := (va + vb) * (va + vb) / (va*va/float64(len(a.samples)-1) + vb*vb/float64(len(b.samples)-1))
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1-alpha/2) * math.Sqrt(va+vb), true
}

// ratioInterval bounds b/a − 1. Both ends are nil if there are too few samples.
func ratioInterval(a, b estimate, alpha float64) (low, high *float64) {
	half, known := margin(a, b, math.Log, alpha)
	if !known {
		return nil, nil
	}
	half = min(half, 100) // JSON has no infinity
	ratio := b.value / a.value
	return new(ratio*math.Exp(-half) - 1), new(ratio*math.Exp(half) - 1)
}

// rateInterval bounds b − a, for two shares of turns. It is the wider of Newcombe's interval,
// which holds when failures are few or none, and Welch's, which holds when they come in bursts.
func rateInterval(a, b estimate, alpha float64) (low, high *float64) {
	z := distuv.UnitNormal.Quantile(1 - alpha/2)
	belowA, aboveA := a.wilson(z)
	belowB, aboveB := b.wilson(z)
	half, _ := margin(a, b, func(v float64) float64 { return v }, alpha)
	change := b.value - a.value
	return new(max(-1, change-max(half, math.Hypot(belowB, aboveA)))), new(min(1, change+max(half, math.Hypot(aboveB, belowA))))
}

// wilson returns how far Wilson's interval for a share reaches to either side of it.
func (e estimate) wilson(z float64) (below, above float64) {
	n, p := float64(e.turns), e.value
	centre := (n*p + z*z/2) / (n + z*z)
	half := z * math.Sqrt(n*p*(1-p)+z*z/4) / (n + z*z)
	return p - (centre - half), centre + half - p
}

// point is the value of a metric in a turn that was sent at a time, in seconds.
type point struct{ at, value float64 }

// series is one metric of one run, in order of sending.
type series struct {
	points []point
	// correlationS is how many seconds apart two turns must be to share no time in flight.
	correlationS float64
}

func (s series) values() []float64 {
	return mapSlice(s.points, func(p point) float64 { return p.value })
}

// maxBlocks is low because queueing correlates nearby turns: a few long blocks are more independent than many short ones.
const maxBlocks = 8

// blocks cuts the run into consecutive blocks of equally many turns (the method of batch means), or returns nil if there would be just one.
func (s series) blocks(minTurns int) [][]float64 {
	n := len(s.points)
	count := min(maxBlocks, n/minTurns)
	if count < 2 {
		return nil
	}
	if s.correlationS > 0 {
		count = min(count, max(2, int((s.points[n-1].at-s.points[0].at)/s.correlationS)))
	}
	values := s.values()
	// Two blocks would leave an interval too wide to show even a gross change.
	return split(values, min(count, max(3, effectiveSampleSize(values))))
}

// effectiveSampleSize estimates the effective sample size, from the lag-1 autocorrelation of the means of
// short blocks. Near saturation, turns stay correlated for far longer than one turn takes.
func effectiveSampleSize(values []float64) int {
	means := mapSlice(split(values, min(4*maxBlocks, len(values)/3)), mean)
	centre := mean(means)
	var spread, steps float64
	for i, m := range means {
		spread += math.Pow(m-centre, 2)
		steps += math.Pow(m-means[max(i-1, 0)], 2)
	}
	if spread == 0 {
		return len(values)
	}
	correlation := 1 - steps/(2*spread) // von Neumann's ratio
	return int(float64(len(means)) * (1 - correlation) / (1 + correlation))
}

func split(values []float64, count int) [][]float64 {
	parts := make([][]float64, count)
	for i := range parts {
		parts[i] = values[i*len(values)/count : (i+1)*len(values)/count]
	}
	return parts
}
