package capacity

import "math"

const (
	maxSteps = 12
	// The search ends when the fewest sessions that missed are within this factor of the most that held.
	targetRatio = 1.05
	// It doubles or halves only while the steps left can still get this close.
	worstRatio = 1.125
)

// search calls try with one number of sessions after another, until it has the answer or an error.
func search(start, top int, try func(sessions int) (held bool, err error)) error {
	var b bracket
	for left := maxSteps; ; left-- {
		sessions := b.next(start, top, left)
		if sessions == 0 {
			return nil
		}
		held, err := try(sessions)
		if err != nil {
			return err
		}
		if held {
			b.held = sessions
		} else {
			b.missed = sessions
		}
	}
}

// bracket is what the steps have shown: so many sessions held, and so many missed. 0 is none so far.
type bracket struct{ held, missed int }

// next returns the sessions of the next step, or 0 if the search is over.
func (b bracket) next(start, top, stepsLeft int) int {
	switch {
	case stepsLeft == 0 || b.held == top || b.missed == 1:
		return 0
	case b.held == 0 && b.missed == 0:
		return start
	case b.missed == 0:
		if double := min(2*b.held, top); canNarrow(b.held, double, stepsLeft-1) && canNarrow(double, top, stepsLeft-1) {
			return double
		}
		return geometricMean(b.held, top)
	case b.held == 0:
		if half := b.missed / 2; canNarrow(1, half, stepsLeft-1) && canNarrow(half, b.missed, stepsLeft-1) {
			return half
		}
		return geometricMean(1, b.missed)
	case b.missed == b.held+1 || float64(b.missed) <= targetRatio*float64(b.held):
		return 0
	}
	return geometricMean(b.held, b.missed)
}

// canNarrow reports whether so many bisections bring low and high within worstRatio.
func canNarrow(low, high, steps int) bool {
	return math.Pow(float64(high)/float64(low), math.Exp2(-float64(steps))) <= worstRatio
}

// geometricMean bisects on a log scale, since it is the relative error that counts.
func geometricMean(low, high int) int {
	return max(int(math.Round(math.Sqrt(float64(low)*float64(high)))), min(low+1, high-1))
}
