// Package lru sizes an LRU cache from reuse distances. The reuse distance of a token is the number of distinct
// tokens used since its last use, itself included. A cache hits exactly if it is at least that large,
// so one pass gives the hits of every size.
package lru

import (
	"maps"
	"slices"
)

// Stack holds the tokens that were last used at each position in time, as a Fenwick tree. It starts as zeros.
// The counts are whole numbers, but floats let a report lend its scratch space.
type Stack []float64

// Add adds tokens, which may be negative, at a position.
func (s Stack) Add(position, tokens int) {
	for i := position + 1; i > 0; i -= i & -i {
		s[i-1] += float64(tokens)
	}
}

// Since returns the tokens at a position and all later ones.
func (s Stack) Since(position int) int {
	sum := 0.0
	for i := position + 1; i <= len(s); i += i & -i {
		sum += s[i-1]
	}
	return int(sum)
}

// Distances counts reused tokens by their reuse distance, rounded up to three digits to bound its size.
type Distances map[int]int

// Add counts tokens that were reused at a distance.
func (d Distances) Add(distance, tokens int) {
	unit := 1
	for distance > 1000*unit {
		unit *= 10
	}
	d[(distance+unit-1)/unit*unit] += tokens
}

// Size returns the smallest cache that serves a percentage of the reused tokens, or 0 if there are none.
func (d Distances) Size(percent int) int {
	total, hits := 0, 0
	for _, tokens := range d {
		total += tokens
	}
	for _, size := range slices.Sorted(maps.Keys(d)) {
		if hits += d[size]; 100*hits >= percent*total {
			return size
		}
	}
	return 0
}
