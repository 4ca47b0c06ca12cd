package workload

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"time"

	"example.com/parley/internal/lru"
)

// CachePoint is the share of all prompt tokens that an LRU cache of some size would serve.
type CachePoint struct {
	Tokens   int     `json:"tokens"`
	HitRatio float64 `json:"hit_ratio"`
}

// CacheSize is the smallest LRU cache that reaches a percentage of the ideal hit ratio, rounded up to three digits.
type CacheSize struct {
	Percent int      `json:"percent_of_ideal"`
	Tokens  int      `json:"tokens"`
	GB      *float64 `json:"gb"` // nil until SetKVBytes
}

// SetKVBytes gives the cache sizes in GB too, for a model whose KV cache takes so many bytes for each token.
func (in *Inspection) SetKVBytes(perToken int) {
	for i, size := range in.CacheSizes {
		in.CacheSizes[i].GB = new(float64(size.Tokens) * float64(perToken) / 1e9)
	}
}

// firstCachePoint is the smallest whole number whose doublings pass through a million.
const firstCachePoint = 15_625

// use is a turn's use of a run of tokens: a block, a message or a session's history. Uses with one key start alike.
type use struct {
	at   time.Duration
	key  uint64
	read int32 // tokens that the prompt looks up
	kept int32 // tokens that the turn leaves in the cache, those included
}

// useLog collects uses in any order of time.
type useLog struct {
	values      varints
	count       int
	at          time.Duration // of the last use; the next is stored as a difference
	key         uint64        // likewise
	keys        uint64        // made so far
	wholeBlocks bool          // a key names all of its tokens, so a partial block hits as a full one does
}

// newKey returns a key that nothing else has.
func (l *useLog) newKey() uint64 {
	l.keys++
	return l.keys
}

func (l *useLog) add(at time.Duration, key uint64, read, kept int) {
	if kept > 0 {
		l.values.addDuration(at - l.at)
		l.values.add(int64(key-l.key), int64(min(read, math.MaxInt32)), int64(min(kept, math.MaxInt32)))
		l.at, l.key = at, key
		l.count++
	}
}

// sorted empties the log, and returns its uses in order of time.
func (l *useLog) sorted() []use {
	uses, next := make([]use, l.count), l.values.next
	var u use
	for i := range uses {
		u = use{u.at + l.values.nextDuration(), u.key + uint64(next()), int32(next()), int32(next())}
		uses[i] = u
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.at, b.at) })
	return uses
}

// replay goes through the log in order of time, and reports each reuse.
func (l *useLog) replay(reused func(distance, tokens int)) {
	runtime.GC() // The file is no longer needed, and what follows fits in its memory.
	uses := l.sorted()

	// A short use leaves the rest of a longer one where it was. So a key's tokens form a list of uses, from the
	// latest back, and each one's kept falls as later uses take its tokens. Positions count from 1, and 0 is none.
	stack, latest, rest := make(lru.Stack, len(uses)+1), map[uint64]int32{}, make([]int32, len(uses))
	for i, u := range uses {
		from, done := latest[u.key], int32(0)
		for from != 0 && done < u.kept {
			old := &uses[from-1]
			moved := min(old.kept, u.kept-done)
			hits := min(moved, u.read-done)
			if l.wholeBlocks {
				moved, hits = old.kept, u.read
			}
			if hits > 0 {
				reused(stack.Since(int(from)), int(hits))
			}
			stack.Add(int(from), -int(moved))
			stack.Add(i+1, int(moved))
			done += moved
			if old.kept -= moved; old.kept == 0 {
				from = rest[from-1]
			}
		}
		stack.Add(i+1, int(u.kept-done))
		latest[u.key], rest[i] = int32(i+1), from
	}
}

// curve returns a point at each doubling until nothing is evicted that is used again. total is the tokens of all prompts.
func (l *useLog) curve(total int) (points []CachePoint, sizes []CacheSize) {
	gains, distances := []int{0}, lru.Distances{} // gains holds the hits that each point adds to the one before
	l.replay(func(distance, tokens int) {
		distances.Add(distance, tokens)
		point := 0
		for distance > firstCachePoint<<point {
			if point++; point == len(gains) {
				gains = append(gains, 0)
			}
		}
		gains[point] += tokens
	})
	hits := 0
	for point, gain := range gains {
		hits += gain
		points = append(points, CachePoint{firstCachePoint << point, float64(hits) / float64(total)})
	}
	if hits > 0 {
		for _, percent := range []int{50, 90, 99} {
			sizes = append(sizes, CacheSize{Percent: percent, Tokens: distances.Size(percent)})
		}
	}
	return points, sizes
}
