// Package synth draws synthetic sessions, and what a file's sessions leave unset.
//
// A session depends only on the seed, its index and the distributions, so it is the same
// however many sessions there are and in whatever order they are built.
package synth

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// Spec describes a synthetic workload.
type Spec struct {
	Seed     uint64
	Sessions int
	Turns    Dist // per session; rounded, at least 1
	Input    Dist // new tokens per turn; at least 1
	Output   Dist // tokens per reply; at least 1; a Mean of 0 sets no limit
	Think    Dist // milliseconds before each turn but the first; rounded, at least 0

	MaxThink time.Duration // caps each drawn think time; 0 is no cap

	Prefixes     int    // size of the pool from which each session picks its opening; 0 for none
	PrefixTokens int    // length of a prefix, on top of the first turn's input
	PrefixRole   string // "user" (the default) opens the first message; "system" is a message before it

	SubAgents SubAgents
}

// New returns the sessions of s. It builds each on demand, so their number costs no memory.
func New(s Spec) dataset.Source { return generated{s} }

type generated struct{ Spec }

func (g generated) Len() int { return max(g.Sessions, 0) }

func (g generated) At(i int) dataset.Session {
	s := dataset.Session{ID: g.id(i), Turns: g.turns(i, g.rootPool())}
	if g.SubAgents.Probability > 0 {
		g.addSubAgents(i, s)
	}
	return s
}

// prefixPool picks the words of a set of shared prefixes.
type prefixPool struct {
	name string
	seed uint64
}

func (g generated) rootPool() prefixPool { return prefixPool{"prefix pool", g.Seed} }

func (g generated) turns(i int, pool prefixPool) []dataset.Turn {
	input, output, think := g.stream("input", i), g.stream("output", i), g.stream("think", i)
	turns := make([]dataset.Turn, g.Turns.turns(g.stream("turns", i)))
	for n := range turns {
		turn := &turns[n]
		turn.Input = []dataset.Message{{Role: "user", Parts: []dataset.Part{{Tokens: g.Input.tokens(input)}}}}
		if g.Output.Mean > 0 {
			turn.Output = g.Output.tokens(output)
		}
		if n > 0 {
			turn.Think = new(g.think(think))
		}
	}
	if g.Prefixes > 0 && g.PrefixTokens > 0 {
		turns[0].Input = g.withPrefix(i, pool, turns[0].Input[0])
	}
	return turns
}

func (g generated) withPrefix(session int, pool prefixPool, first dataset.Message) []dataset.Message {
	pick := g.stream("prefix", session).Uint64N(uint64(g.Prefixes))
	prefix := []dataset.Part{{Tokens: g.PrefixTokens, Key: words.Key(pool.name, pool.seed, pick)}}
	if g.PrefixRole == "system" {
		return []dataset.Message{{Role: "system", Parts: prefix}, first}
	}
	first.Parts = append(prefix, first.Parts...)
	return []dataset.Message{first}
}

// WithPrefixes opens each root session of src with one of the prefixes of s, as New does.
func WithPrefixes(src dataset.Source, s Spec) dataset.Source { return prefixed{src, generated{s}} }

type prefixed struct {
	dataset.Source
	pool generated
}

func (p prefixed) At(i int) dataset.Session {
	s, pool := p.Source.At(i), p.pool
	if pool.Prefixes == 0 || pool.PrefixTokens == 0 || len(s.Turns) == 0 || len(s.Turns[0].Input) == 0 {
		return s
	}
	s.Turns = slices.Clone(s.Turns)
	input := s.Turns[0].Input
	if len(input[0].Parts) == 0 { // no plain text to open
		pool.PrefixRole = "system"
	}
	s.Turns[0].Input = append(pool.withPrefix(i, pool.rootPool(), input[0]), input[1:]...)
	return s
}

// id returns a version 4 UUID.
func (g generated) id(session int) string {
	r := g.stream("id", session)
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], r.Uint64())
	binary.BigEndian.PutUint64(b[8:], r.Uint64())
	b[6] = b[6]&0x0f | 0x40
	b[8] = b[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
