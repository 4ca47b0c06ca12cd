package html

import (
	"cmp"
	"slices"

	"example.com/parley/session"
)

// sessionKey and turnKey are like random numbers, but the same on every reading. The lowest keys make a uniform sample.
func sessionKey(r *session.Record) uint64 { return mix(uint64(r.Session)) }

func turnKey(r *session.Record) uint64 {
	key := sessionKey(r)
	if r.ParentTurn > 0 { // The sessions of a task share its number.
		for _, c := range r.SessionID {
			key = mix(key + uint64(c))
		}
	}
	return mix(key + uint64(r.Turn))
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// rank orders items by value, and equal ones by key.
type rank struct {
	value float64
	key   uint64
}

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.key, b.key))
}

// bottomK keeps the items of the lowest ranks, in order.
type bottomK[Item any] struct {
	limit, offered int
	ranks          []rank
	items          []Item
}

// offer builds the item only if it is kept.
func (l *bottomK[Item]) offer(r rank, build func() Item) {
	l.offered++
	if last := l.limit - 1; len(l.items) == l.limit {
		if r.compare(l.ranks[last]) >= 0 {
			return
		}
		l.ranks, l.items = l.ranks[:last], l.items[:last]
	}
	i, _ := slices.BinarySearchFunc(l.ranks, r, rank.compare)
	l.ranks, l.items = slices.Insert(l.ranks, i, r), slices.Insert(l.items, i, build())
}

func (l *bottomK[Item]) dropped() bool { return l.offered > len(l.items) }
