package workload

import (
	"hash/maphash"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/prefix"
)

// prompt is what one turn sends.
type prompt struct {
	at        time.Duration
	noHistory bool
	tools     dataset.Part
	sameTools bool // as the turn before
	history   int  // tokens
	pieces    prefix.Pieces
}

func (p prompt) input() int { return p.pieces.Tokens() }

func (p prompt) whole() int { return p.tools.Tokens + p.history + p.input() }

// idealCache is a prefix cache that starts empty and never evicts. It takes a session's prompts in order.
type idealCache interface {
	add(prompt)
	// result returns the tokens served from the cache, out of a total that is 0 if nothing can be known.
	result() (hits, total int)
}

func newIdealCache(file *dataset.File) idealCache {
	if file.HasHashIDs() {
		return &blockCache{seed: maphash.MakeSeed(), first: map[uint64]blockUse{}}
	}
	return new(historyCache)
}

// blockCache goes by hash_ids alone: a block hits if an earlier row began with the same ids up to it.
// So only the earliest use of each run of ids misses, and the rows need no sorting.
type blockCache struct {
	seed        maphash.Seed
	first       map[uint64]blockUse // by a hash of the ids so far
	hits, total int
}

type blockUse struct {
	at     time.Duration
	tokens int // a last block may be partial in one row and not in another
}

func (c *blockCache) add(p prompt) {
	c.total += p.input()
	type link struct {
		before, key uint64
		role, text  string
	}
	var run uint64
	for _, piece := range p.pieces {
		if piece.Private() {
			return
		}
		run = maphash.Comparable(c.seed, link{run, piece.Key, piece.Role, piece.Text})
		if first, seen := c.first[run]; seen && first.at <= p.at {
			c.hits += piece.Tokens
		} else {
			c.hits += first.tokens
			c.first[run] = blockUse{p.at, piece.Tokens}
		}
	}
}

func (c *blockCache) result() (hits, total int) { return c.hits, c.total }

// historyCache serves each turn its session's history, and a prompt with none the
// longest prefix that it shares with another. The sum is the same in any order.
type historyCache struct {
	prefixes    prefix.Index
	hits, total int
	known       bool // some prompt has a history, or words that another could share
}

func (c *historyCache) add(p prompt) {
	c.total += p.whole()
	if !p.noHistory {
		c.known = true
		if p.sameTools { // they come first in a prompt, so a change loses all that follows
			c.hits += p.tools.Tokens + p.history
		}
		return
	}
	var path prefix.Path
	if p.tools.Text != "" {
		path.Text(p.tools.Text, p.tools.Tokens)
		c.known = true
	}
	c.known = c.known || len(p.pieces) > 0 && !p.pieces[0].Private()
	path.Add(p.pieces)
	c.hits += c.prefixes.Shared(path)
	c.prefixes.Add(path)
}

func (c *historyCache) result() (hits, total int) {
	if !c.known {
		return 0, 0
	}
	return c.hits, c.total
}
