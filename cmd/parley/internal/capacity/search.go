package capacity

import "math"

const (
	maxSteps = 12
	// The search ends when its bounds are within this factor.
	targetRatio = 1.05
	// It doubles or halves only while the steps left can still get this close.
	worstRatio = 1.125
)

// search looks for the level, from 1 to top, at which a verdict changes.
type search struct {
	start, top int
	// exact makes it go on until low and high are neighbours, however many steps that takes.
	exact bool
	// The change lies above low, and at or below high. 0 is no bound so far.
	low, high int
}

// run calls try with one level after another, until it has the answer or an error.
func (s search) run(try func(level int) (changeIsAbove bool, err error)) error {
	for left := maxSteps; left > 0 || s.exact; left-- {
		level := s.next(left)
		if level == 0 {
			break
		}
		above, err := try(level)
		if err != nil {
			return err
		}
		if above {
			s.low = level
		} else {
			s.high = level
		}
	}
	return nil
}

// next returns the level of the next step, or 0 if the search is over.
func (s search) next(stepsLeft int) int {
	switch {
	case s.low == s.top || s.high == s.low+1:
		return 0
	case s.high == 0 && s.low < s.start:
		return s.start
	case s.exact && s.high == 0:
		return min(4*s.low, s.top)
	case s.exact:
		return geometricMean(max(s.low, 1), s.high)
	case s.high == 0:
		if double := min(2*s.low, s.top); canNarrow(s.low, double, stepsLeft-1) && canNarrow(double, s.top, stepsLeft-1) {
			return double
		}
		return geometricMean(s.low, s.top)
	case s.low == 0:
		if half := s.high / 2; canNarrow(1, half, stepsLeft-1) && canNarrow(half, s.high, stepsLeft-1) {
			return half
		}
		return geometricMean(1, s.high)
	case float64(s.high) <= targetRatio*float64(s.low):
		return 0
	}
	return geometricMean(s.low, s.high)
}

// canNarrow reports whether so many bisections bring low and high within worstRatio.
func canNarrow(low, high, steps int) bool {
	return math.Pow(float64(high)/float64(low), math.Exp2(-float64(steps))) <= worstRatio
}

// geometricMean bisects on a log scale, since it is the relative error that counts.
func geometricMean(low, high int) int {
	return max(int(math.Round(math.Sqrt(float64(low)*float64(high)))), min(low+1, high-1))
}
