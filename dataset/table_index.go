package dataset

import (
	"hash/maphash"
	"iter"
)

const chunkLen = 1 << 10

// chunked is a list that grows without copying, so it leaves no garbage and its items never move.
type chunked[T any] struct {
	chunks []*[chunkLen]T
	n      int32
}

func (c *chunked[T]) len() int { return int(c.n) }

func (c *chunked[T]) at(i int32) *T { return &c.chunks[uint32(i)/chunkLen][uint32(i)%chunkLen] }

// push appends item and returns its index.
func (c *chunked[T]) push(item T) int32 {
	if c.n%chunkLen == 0 {
		c.chunks = append(c.chunks, new([chunkLen]T))
	}
	*c.at(c.n) = item
	c.n++
	return c.n - 1
}

func (c *chunked[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := int32(0); i < c.n && yield(c.at(i)); i++ {
		}
	}
}

// idIndex finds a session by its id. A Go map would hold each id a second time, for the
// garbage collector to scan, and hash them all again whenever it grew.
type idIndex struct {
	slots []idSlot // open addressing; the length is a power of two
	used  int
}

type idSlot struct {
	hash    uint32 // 0 in a free slot
	session int32
}

var idSeed = maphash.MakeSeed()

func hashID(id []byte) uint32 { return max(uint32(maphash.Bytes(idSeed, id)), 1) }

// find returns the session with this hash for which is returns true.
func (x *idIndex) find(hash uint32, is func(session int32) bool) (session int32, found bool) {
	if x.used == 0 {
		return 0, false
	}
	mask := uint32(len(x.slots) - 1)
	for i := hash & mask; x.slots[i].hash != 0; i = (i + 1) & mask {
		if s := x.slots[i]; s.hash == hash && is(s.session) {
			return s.session, true
		}
	}
	return 0, false
}

func (x *idIndex) insert(s idSlot) {
	if x.used++; 2*x.used > len(x.slots) {
		old := x.slots
		x.slots = make([]idSlot, max(2*len(old), 64))
		for _, s := range old {
			if s.hash != 0 {
				x.place(s)
			}
		}
	}
	x.place(s)
}

func (x *idIndex) place(s idSlot) {
	mask := uint32(len(x.slots) - 1)
	i := s.hash & mask
	for x.slots[i].hash != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = s
}
