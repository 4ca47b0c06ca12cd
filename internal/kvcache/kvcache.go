// Package kvcache models a least-recently-used prefix cache on keys and lengths, so that no text is needed.
// It keeps one entry for each distinct segment, and evicts a prompt from its end, token by token.
package kvcache

import "slices"

// Segment is a run of tokens, such as a message. Of two segments with one Key that follow the same
// segments, the shorter is the start of the longer. So a Key need only be unique after what precedes it.
type Segment struct {
	Key    uint64
	Tokens int
}

// Cache is a set of prefixes, each counted once. The zero Cache is empty. Only [Cache.Trim] evicts.
type Cache struct {
	// Nodes refer to each other by index, since a large fleet's pointers would keep the garbage collector busy.
	// Node 0 closes a ring of those that no lease holds, in which a node is newer than all that follow it in a prompt.
	nodes        []node
	byID         map[uint64]int32
	unused       []int32
	tokens, held int
}

type node struct {
	id           uint64
	tokens       int
	leases, held int // held is the most tokens that the leases asked for
	older, newer int32
}

// Lease keeps the start of a prompt from eviction. The zero Lease holds nothing.
type Lease struct {
	nodes  []int32
	chain  uint64 // a hash of the segments that are held whole
	whole  int    // how many those are
	part   int    // the tokens held of the next
	tokens int
}

// Tokens returns how many tokens l holds.
func (l *Lease) Tokens() int { return l.tokens }

// Tokens returns how many tokens are in the cache.
func (c *Cache) Tokens() int { return c.tokens }

// Held returns how many of them are under a lease.
func (c *Cache) Held() int { return c.held }

// Match returns the length of the prompt's longest cached prefix, and how much of that is under a lease.
// It does not count as a use.
func (c *Cache) Match(prompt []Segment) (cached, held int) {
	var chain uint64
	for _, s := range prompt {
		if s.Tokens > 0 {
			i := c.byID[mix(chain, s.Key)]
			if i == 0 {
				break
			}
			n := &c.nodes[i]
			cached += min(n.tokens, s.Tokens)
			held += min(n.held, s.Tokens)
			if n.tokens < s.Tokens {
				break
			}
		}
		chain = follow(chain, s)
	}
	return cached, held
}

// Hold extends a lease to the prompt's first tokens, and adds those that the cache lacks.
// Every call on one lease must give the same prompt.
func (c *Cache) Hold(l *Lease, prompt []Segment, tokens int) {
	if c.nodes == nil {
		c.nodes, c.byID = make([]node, 1), map[uint64]int32{}
	}
	if l.nodes == nil {
		l.nodes = make([]int32, 0, len(prompt))
	}
	for l.tokens < tokens && l.whole < len(prompt) {
		s := prompt[l.whole]
		if s.Tokens > 0 {
			if l.part == 0 {
				l.nodes = append(l.nodes, c.acquire(mix(l.chain, s.Key)))
			}
			more := min(s.Tokens-l.part, tokens-l.tokens)
			l.part += more
			l.tokens += more
			n := &c.nodes[l.nodes[len(l.nodes)-1]]
			c.tokens += max(l.part-n.tokens, 0)
			c.held += max(l.part-n.held, 0)
			n.tokens, n.held = max(n.tokens, l.part), max(n.held, l.part)
		}
		if l.part >= s.Tokens {
			l.chain, l.whole, l.part = follow(l.chain, s), l.whole+1, 0
		}
	}
}

func (c *Cache) acquire(id uint64) int32 {
	i := c.byID[id]
	if i == 0 {
		if last := len(c.unused) - 1; last >= 0 {
			i, c.unused = c.unused[last], c.unused[:last]
		} else {
			i, c.nodes = int32(len(c.nodes)), append(c.nodes, node{})
		}
		c.nodes[i], c.byID[id] = node{id: id}, i
	} else if c.nodes[i].leases == 0 {
		c.unlink(&c.nodes[i])
	}
	c.nodes[i].leases++
	return i
}

// Release ends a lease. Its tokens stay cached, as the most recently used.
func (c *Cache) Release(l *Lease) {
	for _, i := range slices.Backward(l.nodes) {
		n := &c.nodes[i]
		if n.leases--; n.leases > 0 {
			continue
		}
		c.held -= n.held
		n.held, n.older, n.newer = 0, c.nodes[0].older, 0
		c.nodes[n.older].newer, c.nodes[0].older = i, i
	}
	*l = Lease{}
}

// Trim evicts the least recently used tokens until at most capacity are left, or only those under a lease.
func (c *Cache) Trim(capacity int) {
	for c.tokens > max(capacity, 0) && c.nodes[0].newer != 0 {
		oldest := c.nodes[0].newer
		n := &c.nodes[oldest]
		evicted := min(n.tokens, c.tokens-capacity)
		c.tokens -= evicted
		if n.tokens -= evicted; n.tokens == 0 {
			c.unlink(n)
			delete(c.byID, n.id)
			c.unused = append(c.unused, oldest)
		}
	}
}

func (c *Cache) unlink(n *node) { c.nodes[n.older].newer, c.nodes[n.newer].older = n.newer, n.older }

// follow returns the hash of a chain of segments with one more.
func follow(chain uint64, s Segment) uint64 { return mix(mix(chain, s.Key), uint64(s.Tokens)) }

func mix(a, b uint64) uint64 { return scramble(scramble(a) + b) }

// scramble is the SplitMix64 generator's step.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
