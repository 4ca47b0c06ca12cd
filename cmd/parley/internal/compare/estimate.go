package compare

import (
	"math"
	"slices"

	"github.com/montanaflynn/stats"
	"gonum.org/v1/gonum/stat/distuv"
)

// statistic sums up the values of a run or a block, of which there is at least one.
type statistic struct {
	name        string
	percent     int // 0 for the mean
	minTurns    int // of a block
	fewestTurns int // of a scenario, for an interval
}

// A p95 or p99 gets an interval only once five turns lie above it.
var (
	average = statistic{"avg", 0, 5, 0}
	p50     = statistic{"p50", 50, 5, 0}
	p90     = statistic{"p90", 90, 10, 0}
	p95     = statistic{"p95", 95, 20, 100}
	p99     = statistic{"p99", 99, 100, 500}
)

func (s statistic) of(values []float64) float64 {
	if s.percent == 0 {
		return mean(values)
	}
	v, _ := stats.Percentile(values, float64(s.percent)) // The stats package fails only on an empty input.
	return v
}

func mean(values []float64) float64 {
	v, _ := stats.Mean(values)
	return v
}

// estimate is a statistic of one scenario: its mean over the runs.
type estimate struct {
	statistic
	value float64
	turns int
	runs  []series
}

func (s statistic) estimate(runs []series) (e estimate, known bool) {
	e = estimate{statistic: s, runs: slices.DeleteFunc(slices.Clone(runs), func(r series) bool { return len(r.points) == 0 })}
	if len(e.runs) == 0 {
		return e, false
	}
	for _, r := range e.runs {
		e.turns += len(r.points)
	}
	e.value = mean(e.perRun())
	return e, true
}

func (e estimate) perRun() []float64 {
	return mapSlice(e.runs, func(r series) float64 { return e.of(r.values()) })
}

// spread is the variance of an estimate, as so many samples show it.
type spread struct {
	variance float64
	samples  int
	ofRuns   bool // and not of blocks
}

func linear(v float64) float64 { return v }

// spread is that of scale(e.value). The samples are the runs, or the blocks of a single run.
func (e estimate) spread(scale func(float64) float64) spread {
	if e.turns < e.fewestTurns {
		return spread{}
	}
	if len(e.runs) > 1 {
		return spread{variance(scale(e.value), mapSlice(e.perRun(), scale)), len(e.runs), true}
	}
	values := e.runs[0].values()
	return blockSpread(scale(e.value), e.runs[0].blockCount(e.minTurns), func(count int) []float64 {
		return mapSlice(split(values, count), func(block []float64) float64 { return scale(e.of(block)) })
	})
}

// variance is that of a value which the samples estimate. It is taken around the value itself and not the mean
// of the samples, so that the bias of a percentile of a short block widens the interval.
func variance(value float64, samples []float64) float64 {
	var squares float64
	for _, sample := range samples {
		squares += (sample - value) * (sample - value)
	}
	n := float64(len(samples))
	return squares / (n * (n - 1))
}

// Queueing correlates nearby turns, so the blocks of a run count as fewer samples.
const (
	maxBlocks  = 16
	minBlocks  = 4
	maxSamples = 8
)

// blockSpread takes the largest variance that count blocks, half as many and so on give (the method of batch means).
// Long blocks show slow stretches that short ones miss, and short ones keep a few long ones from agreeing by chance.
func blockSpread(value float64, count int, samples func(count int) []float64) spread {
	s := spread{samples: min(count, maxSamples)}
	for n := count; n >= minBlocks || n == count && n >= 2; n /= 2 {
		s.variance = max(s.variance, variance(value, samples(n)))
	}
	return s
}

// spreads are the independent parts of the uncertainty of a change.
type spreads []spread

// margin is half the width of Welch's interval, which misses with a chance of alpha.
func (parts spreads) margin(alpha float64) (half float64, known bool) {
	var sum, squares float64
	for _, s := range parts {
		if s.samples < 2 {
			return 0, false
		}
		sum, squares = sum+s.variance, squares+s.variance*s.variance/float64(s.samples-1)
	}
	if sum == 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return 0, sum == 0
	}
	return distuv.StudentsT{Sigma: 1, Nu: sum * sum / squares}.Quantile(1-alpha/2) * math.Sqrt(sum), true
}

// grown returns the spreads to expect from growth times the turns or runs.
func (parts spreads) grown(growth float64) spreads {
	return mapSlice(parts, func(s spread) spread {
		samples := int(float64(s.samples) * growth)
		if !s.ofRuns {
			samples = min(samples, max(s.samples, maxSamples))
		}
		return spread{s.variance / growth, samples, s.ofRuns}
	})
}

// widestFactor is how far an interval may reach to either side. A wider one says nothing of the size of a change.
const widestFactor = 10

// ratioInterval bounds ratio − 1. Both ends are nil if there are too few samples.
func ratioInterval(ratio float64, parts spreads, alpha float64) (low, high *float64) {
	half, known := parts.margin(alpha)
	if !known || half > max(math.Log(widestFactor), math.Abs(math.Log(ratio))) {
		return nil, nil
	}
	return new(ratio*math.Exp(-half) - 1), new(ratio*math.Exp(half) - 1)
}

// rateInterval bounds b − a, for two shares of turns. It is the wider of Newcombe's interval,
// which holds when failures are few or none, and Welch's, which holds when they come in bursts.
func rateInterval(a, b estimate, parts spreads, alpha float64) (low, high *float64) {
	z := distuv.UnitNormal.Quantile(1 - alpha/2)
	belowA, aboveA := a.wilson(z)
	belowB, aboveB := b.wilson(z)
	half, _ := parts.margin(alpha)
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
type point struct {
	at, value float64
	id        turnID
}

// series is one metric of one run, in order of sending.
type series struct {
	points []point
	// correlationS is how long a typical turn is in flight, in seconds.
	correlationS float64
	users        int // the concurrency of a closed loop, or else 0
}

// afterBurst leaves out the first turn of each user of a closed loop, since these are all sent at once.
func (s series) afterBurst() series {
	s.points = slices.DeleteFunc(slices.Clone(s.points), func(p point) bool { return p.id.task < s.users && p.id.turn == 1 })
	return s
}

func (s series) values() []float64 {
	return mapSlice(s.points, func(p point) float64 { return p.value })
}

// blockCount says into how many consecutive blocks of equally many turns the run can be cut.
func (s series) blockCount(minTurns int) int {
	n := len(s.points)
	count := min(maxBlocks, n/minTurns)
	if s.correlationS > 0 {
		count = min(count, max(2, int((s.points[n-1].at-s.points[0].at)/s.correlationS)))
	}
	return count
}

func split(values []float64, count int) [][]float64 {
	parts := make([][]float64, count)
	for i := range parts {
		parts[i] = values[i*len(values)/count : (i+1)*len(values)/count]
	}
	return parts
}
