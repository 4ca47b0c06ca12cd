package compare

import "math"

// point is the value of a metric in a turn that was sent at a time, in seconds.
type point struct{ at, value float64 }

// series is one metric of one run, in order of sending.
type series struct {
	points []point
	// memory is how many seconds it takes for the turns in flight to be others.
	memory float64
}

func (s series) values() []float64 {
	values := make([]float64, len(s.points))
	for i, p := range s.points {
		values[i] = p.value
	}
	return values
}

// mostBlocks is low because a queue remembers: few long blocks are nearer to independent than many short ones.
const mostBlocks = 8

// blocks cuts the run into stretches of time with equally many turns, or returns nil if there would be just one.
func (s series) blocks(leastTurns int) [][]float64 {
	n := len(s.points)
	count := min(mostBlocks, n/leastTurns)
	if count < 2 {
		return nil
	}
	if s.memory > 0 {
		count = min(count, max(2, int((s.points[n-1].at-s.points[0].at)/s.memory)))
	}
	values := s.values()
	// Two blocks would leave an interval too wide to show even a gross change.
	return split(values, min(count, max(3, independentParts(values))))
}

// independentParts estimates how many independent stretches the values amount to, from how closely each short
// stretch follows the one before. Near saturation a queue takes far longer to forget than a turn takes.
func independentParts(values []float64) int {
	means := collect(split(values, min(4*mostBlocks, len(values)/3)), mean)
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
