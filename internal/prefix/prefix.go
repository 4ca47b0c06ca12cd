package prefix

import (
	"hash/maphash"
	"sync"
)

var seed = maphash.MakeSeed()

// Path describes a prompt as a chain of pieces. The zero Path is the empty prompt.
type Path struct {
	chain uint64 // a hash of everything so far
	steps []step
}

type step struct {
	node   uint64 // a hash of what came before and of this piece, but not of its length
	tokens int
}

// Mark adds something that tells prompts apart but has no known length, such as a model or a role.
func (p *Path) Mark(name string) { p.chain = mix(p.chain, maphash.String(seed, name)) }

// Text adds a piece that is shared whole or not at all.
func (p *Path) Text(text string, tokens int) { p.synthetic(maphash.String(seed, text), tokens) }

// synthetic adds generated text. Of two texts with one key, the shorter is a prefix of the longer.
func (p *Path) synthetic(key uint64, tokens int) {
	node := mix(p.chain, key)
	p.steps = append(p.steps, step{node, tokens})
	p.chain = mix(node, uint64(tokens))
}

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// Add adds pieces up to the first private one, after which nothing can be shared.
func (p *Path) Add(pieces Pieces) {
	for _, piece := range pieces {
		if piece.Private() {
			return
		}
		p.Mark(piece.Role)
		if piece.Text != "" {
			p.Text(piece.Text, piece.Tokens)
		} else {
			p.synthetic(piece.Key, piece.Tokens)
		}
	}
}

// Steps yields a key and the length of each piece. Pieces with one key follow the same text, and start alike.
func (p *Path) Steps(yield func(key uint64, tokens int) bool) {
	for _, s := range p.steps {
		if !yield(s.node, s.tokens) {
			return
		}
	}
}

// Index is a set of prompts, at one map entry for each distinct piece.
// The zero Index is empty, and it is safe for concurrent use.
type Index struct {
	// Keep, if not 0, bounds the Index: it remembers the latest Keep distinct pieces, and at most twice as many.
	Keep int

	mu            sync.Mutex
	recent, older map[uint64]int // the most tokens seen for each node
}

// Add records a prompt.
func (x *Index) Add(p Path) {
	if len(p.steps) == 0 {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, s := range p.steps {
		longest := max(x.longest(s.node), s.tokens)
		if x.recent == nil || x.Keep > 0 && len(x.recent) >= x.Keep {
			x.recent, x.older = map[uint64]int{}, x.recent
		}
		x.recent[s.node] = longest
	}
}

func (x *Index) longest(node uint64) int { return max(x.recent[node], x.older[node]) }

// Shared returns the tokens in the longest prefix that p has in common with a recorded prompt.
func (x *Index) Shared(p Path) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	shared := 0
	for _, s := range p.steps {
		known := x.longest(s.node)
		shared += min(known, s.tokens)
		if known < s.tokens {
			break
		}
	}
	return shared
}
