package sim

import (
	"container/list"
	"slices"
)

// A cache is a prefix cache of blocks. Running requests hold theirs; the others are idle
// and are evicted least recently used first. The engine's lock guards it.
type cache struct {
	capacity int // in blocks
	blocks   map[uint64]*block
	idle     list.List // of *block; the front is evicted first
}

type block struct {
	hash    uint64
	holders int
	place   *list.Element // in idle, while it has no holder
}

// match counts the leading hashes that are cached.
func (c *cache) match(hashes []uint64) int {
	for i, hash := range hashes {
		if c.blocks[hash] == nil {
			return i
		}
	}
	return len(hashes)
}

// hold stores a block if it is new, and keeps it from eviction until it is released.
func (c *cache) hold(hash uint64) *block {
	b := c.blocks[hash]
	if b == nil {
		b = &block{hash: hash}
		c.blocks[hash] = b
		c.evict()
	} else if b.holders == 0 {
		c.idle.Remove(b.place)
	}
	b.holders++
	return b
}

// release frees one sequence's blocks. The tail goes idle first, and so is evicted
// first, because a block is of no use without those before it.
func (c *cache) release(blocks []*block) {
	for _, b := range slices.Backward(blocks) {
		if b.holders--; b.holders == 0 {
			b.place = c.idle.PushBack(b)
		}
	}
	c.evict()
}

func (c *cache) evict() {
	for len(c.blocks) > c.capacity && c.idle.Len() > 0 {
		delete(c.blocks, c.idle.Remove(c.idle.Front()).(*block).hash)
	}
}

// usage is the fraction of the cache that running requests hold.
func (c *cache) usage() float64 {
	if c.capacity == 0 {
		return 0
	}
	return min(1, float64(len(c.blocks)-c.idle.Len())/float64(c.capacity))
}
