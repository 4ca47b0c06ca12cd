package compare

import (
	"math"
	"slices"
)

// turnID names the same turn in every run of a workload. That of a whole task has only the task.
type turnID struct {
	task    int
	session string
	turn    int
}

// minPairedShare is how many of each run's turns need a partner for the runs to be compared in pairs.
const minPairedShare = 0.75

// pairedSpread is the uncertainty of the change from one run to each of others, which played the same turns.
// A closed loop's opening burst meets an idle server in every scenario, so as a block it would pass for a long stretch of noise.
// The blocks are therefore cut from the later turns, and what the burst adds to the change counts as one more error.
func (s statistic) pairedSpread(one series, others []series) (_ spread, paired bool) {
	change, whole, paired := s.pairedChange(one, others)
	if later := one.afterBurst(); paired && len(later.points) < len(one.points) && len(later.points) >= minBlocks*s.minTurns {
		if laterChange, within, ok := s.pairedChange(later, mapSlice(others, series.afterBurst)); ok && within.samples >= minBlocks {
			within.variance += (change - laterChange) * (change - laterChange)
			return within, true
		}
	}
	return whole, paired
}

// pairedChange returns the logarithm of the change from one run to each of others, and its spread.
// All are cut into the same blocks, and a sample is the change within one block. So what makes a turn slow
// in every run, such as a long prompt or a burst of arrivals, cancels.
func (s statistic) pairedChange(one series, others []series) (change float64, _ spread, paired bool) {
	partners := make([][]int, len(others))
	for i, other := range others {
		if partners[i], paired = partnersIn(one, other); !paired {
			return 0, spread{}, false
		}
	}
	values := one.values()
	changes := func(count int) []float64 {
		own := split(values, count)
		samples := make([]float64, count)
		for i, other := range others {
			for n, block := range blocksLike(own, other, partners[i]) {
				if len(block) == 0 {
					paired = false
					return samples
				}
				samples[n] += math.Log(s.of(block)/s.of(own[n])) / float64(len(others))
			}
		}
		return samples
	}
	change = changes(1)[0]
	if one.users == 0 || slices.ContainsFunc(others, func(other series) bool { return other.users == 0 }) {
		within := blockSpread(change, one.blockCount(s.minTurns), changes)
		return change, within, paired
	}
	// A closed loop bounds the queue, so no slow stretch builds up, and short blocks of pairs count as samples in full.
	one.correlationS /= 2
	samples := changes(one.blockCount(s.minTurns))
	return change, spread{variance: variance(change, samples) * inflation(samples), samples: len(samples)}, paired
}

// inflation is how much the correlation of neighbouring samples adds to the variance of their mean.
func inflation(samples []float64) float64 {
	centre := mean(samples)
	var squares, steps float64
	for i, v := range samples {
		squares += math.Pow(v-centre, 2)
		steps += math.Pow(v-samples[max(i-1, 0)], 2)
	}
	if steps == 0 {
		return 1
	}
	correlation := max(0, 1-steps/(2*squares)) // von Neumann's ratio
	return (1 + correlation) / (1 - correlation)
}

// partnersIn returns the place in one of each turn of other, or -1, and whether enough turns have a partner.
func partnersIn(one, other series) (places []int, enough bool) {
	placeOf := make(map[turnID]int, len(one.points))
	for i, p := range one.points {
		placeOf[p.id] = i
	}
	pairs := 0
	places = mapSlice(other.points, func(p point) int {
		place, found := placeOf[p.id]
		if !found {
			return -1
		}
		delete(placeOf, p.id) // A turn has one partner at most.
		pairs++
		return place
	})
	return places, float64(pairs) >= minPairedShare*float64(max(len(one.points), len(other.points)))
}

// blocksLike puts each turn of other in the block of its partner. A turn without one joins the turn sent before it.
func blocksLike(own [][]float64, other series, partners []int) [][]float64 {
	var blockAt []int
	for n, block := range own {
		blockAt = append(blockAt, slices.Repeat([]int{n}, len(block))...)
	}
	blocks, n := make([][]float64, len(own)), 0
	for i, p := range other.points {
		if partners[i] >= 0 {
			n = blockAt[partners[i]]
		}
		blocks[n] = append(blocks[n], p.value)
	}
	return blocks
}

// changeSpreads returns the uncertainty of the logarithm of a change, from pairs if it can.
// Repeats on both sides need none: each run plays all the turns, so their spread holds no prompt lengths.
func changeSpreads(a, b estimate, sameWorkload bool) (_ spreads, paired bool) {
	if len(a.runs) > 1 {
		a, b = b, a
	}
	within, other := a.spread(math.Log), b.spread(math.Log)
	if len(a.runs) > 1 || min(within.samples, other.samples) < 2 {
		return spreads{within, other}, false
	}
	if sameWorkload {
		var ofPairs spread
		if ofPairs, paired = a.pairedSpread(a.runs[0], b.runs); paired {
			within = ofPairs
		}
	}
	// A single run is taken to vary at least as much as the other scenario's runs do.
	switch ofOneRun := other.variance * float64(other.samples); {
	case other.ofRuns && ofOneRun > within.variance:
		other.variance += ofOneRun
		return spreads{other}, paired
	case paired && !other.ofRuns:
		return spreads{within}, true
	}
	return spreads{within, other}, paired
}
