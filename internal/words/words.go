// Package words makes text of a given token length without a tokenizer.
//
// Each word of its list is one token in the common vocabularies, with or without a space
// before it. The list is drawn from SCOWL (see NOTICE), less words that could trip a content filter.
package words

import (
	"cmp"
	_ "embed"
	"math/bits"
	"slices"
	"strings"
)

//go:embed words.txt
var listText string

// list holds the words, shortest first.
var list = slices.SortedStableFunc(strings.FieldsSeq(listText), func(a, b string) int {
	return cmp.Compare(len(a), len(b))
})

// minCost keeps the text finite whatever costs were fitted.
const minCost = 0.1

// Maker generates text from a key and a length in tokens. A word costs PerWord + PerLetter × its length in tokens;
// if both are 0, it costs one.
type Maker struct {
	Salt               string // different salts give different words for the same key
	PerWord, PerLetter float64
}

// Append appends to dst the words of key whose cost is nearest to tokens, and at least one if
// tokens is positive. Single spaces join them and none leads. A shorter text is the start of a
// longer one with the same key. Append allocates only if dst is too small.
func (m Maker) Append(dst []byte, key uint64, tokens int) []byte {
	if tokens <= 0 {
		return dst
	}
	if m.PerWord == 0 && m.PerLetter == 0 {
		m.PerWord = 1
	}
	words := stream(Key(m.Salt, key))
	word := words.next()
	dst = append(dst, word...)
	left := float64(tokens) - m.cost(word)
	for {
		word = words.next()
		cost := m.cost(word)
		if left <= cost/2 {
			return dst
		}
		dst = append(append(dst, ' '), word...)
		left -= cost
	}
}

func (m Maker) cost(word string) float64 {
	if cost := m.PerWord + m.PerLetter*float64(len(word)); cost > minCost {
		return cost
	}
	return minCost
}

// Sample returns n words spread evenly over the shorter or the longer half of the list.
// The two samples together stand for the whole list, so their token counts give a Maker's costs.
func Sample(n int, long bool) []string {
	half := list[:len(list)/2]
	if long {
		half = list[len(list)/2:]
	}
	sample := make([]string, max(n, 0))
	for i := range sample {
		sample[i] = half[(2*i+1)*len(half)/(2*n)]
	}
	return sample
}

// Key hashes a name and numbers. The result is never 0, and is the same on every machine
// and in every version, since seeded workloads depend on it.
func Key(name string, numbers ...uint64) uint64 {
	h := mix(uint64(len(name)) + gamma)
	for i := range len(name) {
		h = mix((h ^ uint64(name[i])) + gamma)
	}
	for _, n := range numbers {
		h = mix((h ^ mix(n)) + gamma)
	}
	return max(h, 1)
}

// stream is a SplitMix64 generator of words.
type stream uint64

const gamma = 0x9e3779b97f4a7c15

func (s *stream) next() string {
	*s += gamma
	i, _ := bits.Mul64(mix(uint64(*s)), uint64(len(list)))
	return list[i]
}

// mix is a bijection in which each input bit affects every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
