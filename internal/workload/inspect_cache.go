package workload

import (
	"hash/maphash"
	"slices"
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
	reply     int // tokens that it leaves in the history
}

func (p prompt) input() int { return p.pieces.Tokens() }

func (p prompt) whole() int { return p.tools.Tokens + p.history + p.input() }

// cachedHistory says under which keys a session's history is cached.
type cachedHistory struct {
	shared []span // its start, which other sessions may have too
	key    uint64 // of the rest, or 0 if there is none yet
	tokens int    // of the rest
}

type span struct {
	key    uint64
	tokens int
}

// fork returns the history of a child that begins with all of h.
func (h cachedHistory) fork() cachedHistory {
	return cachedHistory{shared: append(slices.Clip(h.shared), span{h.key, h.tokens})}
}

// idealCache is a prefix cache that starts empty and never evicts. It takes a session's prompts in order,
// and logs what they use, from which the hits of smaller caches follow.
type idealCache interface {
	add(prompt, *cachedHistory)
	// result returns the tokens served from the cache, out of a total that is 0 if nothing can be known.
	result() (hits, total int)
}

func newIdealCache(file *dataset.File, log *useLog) idealCache {
	if file.HasHashIDs() {
		log.wholeBlocks = true
		return &blockCache{log: log, seed: maphash.MakeSeed(), first: map[uint64]blockUse{}}
	}
	return &historyCache{log: log}
}

// blockCache goes by hash_ids alone: a block hits if an earlier row began with the same ids up to it.
// So only the earliest use of each run of ids misses, and the rows need no sorting.
type blockCache struct {
	log         *useLog
	seed        maphash.Seed
	first       map[uint64]blockUse // by a hash of the ids so far
	hits, total int
}

type blockUse struct {
	at     time.Duration
	tokens int // a last block may be partial in one row and not in another
}

func (c *blockCache) add(p prompt, _ *cachedHistory) {
	c.total += p.input()
	type link struct {
		before, key uint64
		role, text  string
	}
	var run uint64
	for i, piece := range p.pieces {
		if piece.Private() {
			c.log.add(p.at, c.log.newKey(), 0, p.pieces[i:].Tokens())
			return
		}
		run = maphash.Comparable(c.seed, link{run, piece.Key, piece.Role, piece.Text})
		c.log.add(p.at, run, piece.Tokens, piece.Tokens)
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
	log         *useLog
	prefixes    prefix.Index
	hits, total int
	known       bool // some prompt has a history, or words that another could share
}

func (c *historyCache) add(p prompt, h *cachedHistory) {
	c.total += p.whole()
	defer c.logUses(p, h)
	if !p.noHistory {
		c.known = true
		if p.sameTools { // they come first in a prompt, so a change loses all that follows
			c.hits += p.tools.Tokens + p.history
		} else {
			*h = cachedHistory{}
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
	*h = cachedHistory{}
	for key, tokens := range path.Steps {
		h.shared = append(h.shared, span{key, tokens})
	}
}

// logUses logs a turn that begins with h, and adds the rest of its prompt and its reply to h.
func (c *historyCache) logUses(p prompt, h *cachedHistory) {
	own := p.whole() + p.reply
	for _, s := range h.shared {
		c.log.add(p.at, s.key, s.tokens, s.tokens)
		own -= s.tokens
	}
	if h.key == 0 {
		h.key = c.log.newKey()
	}
	c.log.add(p.at, h.key, h.tokens, own)
	h.tokens = own
}

func (c *historyCache) result() (hits, total int) {
	if !c.known {
		return 0, 0
	}
	return c.hits, c.total
}
