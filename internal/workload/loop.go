// Package workload reshapes and measures sources of sessions.
package workload

import (
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// Loop returns n sessions: those of src in order, starting over as often as needed.
// Each later pass opens differently, so that it cannot hit an earlier pass's cache,
// and its timestamps lie one period later.
func Loop(src dataset.Source, n int, period time.Duration) dataset.Source {
	return loop{src, n, period, false}
}

// Repeat is Loop with every pass the same as the first, word for word.
func Repeat(src dataset.Source, n int, period time.Duration) dataset.Source {
	return loop{src, n, period, true}
}

type loop struct {
	src    dataset.Source
	n      int
	period time.Duration
	exact  bool
}

func (l loop) Len() int { return l.n }

func (l loop) At(i int) dataset.Session {
	s := l.src.At(i % l.src.Len())
	pass := uint64(i / l.src.Len())
	if pass == 0 {
		return s
	}
	if s = shift(s, time.Duration(pass)*l.period); l.exact {
		return s
	}
	return reopen(s, pass)
}

// reopen gives s an opening that only this pass has.
func reopen(s dataset.Session, pass uint64) dataset.Session {
	return changeOpenings(s, func(turn int, parts []dataset.Part) []dataset.Part {
		if !isRecipe(parts) {
			return withMarker(parts, words.Key("pass", pass))
		}
		// New words in place of a marker keep the length exact.
		parts = slices.Clone(parts)
		if parts[0].Key == 0 {
			parts[0].Key = words.Key(s.ID, uint64(turn))
		}
		parts[0].Key = words.Key("pass", pass, parts[0].Key)
		return parts
	})
}

// Isolate opens each conversation that starts with the user's own text with one marker. Like all made-up
// words, the marker depends on the salt: so a run with a fresh salt meets a cold cache, and shared prefixes stay shared.
func Isolate(src dataset.Source) dataset.Source { return isolated{src} }

type isolated struct{ dataset.Source }

func (s isolated) At(i int) dataset.Session {
	return changeOpenings(s.Source.At(i), func(_ int, parts []dataset.Part) []dataset.Part {
		if isRecipe(parts) {
			return parts
		}
		return withMarker(parts, words.Key("isolate"))
	})
}

// markerTokens is enough words for no two markers to be alike.
const markerTokens = 4

func withMarker(parts []dataset.Part, key uint64) []dataset.Part {
	return append([]dataset.Part{{Tokens: markerTokens, Key: key}}, parts...)
}

func isRecipe(parts []dataset.Part) bool { return len(parts) > 0 && parts[0].Tokens > 0 }

// changeOpenings returns a copy of s with new parts in the first message of each whole prompt.
func changeOpenings(s dataset.Session, change func(turn int, parts []dataset.Part) []dataset.Part) dataset.Session {
	s.Turns = slices.Clone(s.Turns)
	for n := range s.Turns {
		turn := &s.Turns[n]
		if n > 0 && !turn.Reset {
			continue
		}
		turn.Input = slices.Clone(turn.Input)
		if len(turn.Input) == 0 || len(turn.Input[0].Parts) == 0 {
			// No plain text to open, as in a message that only calls a tool.
			turn.Input = slices.Insert(turn.Input, 0, dataset.Message{Role: "system"})
		}
		turn.Input[0].Parts = change(n, turn.Input[0].Parts)
	}
	return s
}
