package sim

// A cache is a prefix cache of blocks. Running requests hold theirs; the others are idle
// and are evicted least recently used first. The engine's lock guards it.
type cache struct {
	capacity int // in blocks
	blocks   map[uint64]*block
	held     int   // blocks with a holder
	idle     block // sentinel of a ring: idle.next is evicted first
}

type block struct {
	hash       uint64
	holders    int
	prev, next *block // only while idle
}

func newCache(capacity int) *cache {
	c := &cache{capacity: capacity, blocks: map[uint64]*block{}}
	c.idle.prev, c.idle.next = &c.idle, &c.idle
	return c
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
		b.unlink()
	}
	if b.holders == 0 {
		c.held++
	}
	b.holders++
	return b
}

// release frees one sequence's blocks. The tail goes idle first, and so is evicted
// first, because a block is of no use without those before it.
func (c *cache) release(blocks []*block) {
	for i := len(blocks) - 1; i >= 0; i-- {
		b := blocks[i]
		if b.holders--; b.holders == 0 {
			c.held--
			b.prev, b.next = c.idle.prev, &c.idle
			b.prev.next, b.next.prev = b, b
		}
	}
	c.evict()
}

func (c *cache) evict() {
	for len(c.blocks) > c.capacity && c.idle.next != &c.idle {
		b := c.idle.next
		b.unlink()
		delete(c.blocks, b.hash)
	}
}

// usage is the fraction of the cache that running requests hold.
func (c *cache) usage() float64 {
	if c.capacity == 0 {
		return 0
	}
	return min(1, float64(c.held)/float64(c.capacity))
}

func (b *block) unlink() {
	b.prev.next, b.next.prev = b.next, b.prev
	b.prev, b.next = nil, nil
}
