package workload

import (
	"math"
	"slices"
	"strconv"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
	"example.com/parley/internal/words"
)

// view is a source of n sessions, each of which is built when it is asked for.
type view struct {
	n  int
	at func(i int) dataset.Session
}

func (v view) Len() int                 { return v.n }
func (v view) At(i int) dataset.Session { return v.at(i) }

// Concat returns the sessions of first and then those of second.
func Concat(first, second dataset.Source) dataset.Source {
	return view{first.Len() + second.Len(), func(i int) dataset.Session {
		if i < first.Len() {
			return first.At(i)
		}
		return second.At(i - first.Len())
	}}
}

// FirstTurns returns the sessions of src that hold its first n turns, with the last of them cut short if need be.
// If the numbers of turns repeat after cycle sessions, it reads at most two cycles; a cycle of 0 is none.
func FirstTurns(src dataset.Source, n, cycle int) dataset.Source {
	var sessions, lastTurns int
	for turns := 0; turns < n && sessions < src.Len(); {
		lastTurns = min(n-turns, task.Turns(src.At(sessions)))
		sessions, turns = sessions+1, turns+lastTurns
		if sessions == cycle && turns > 0 {
			cycles := min(n/turns, src.Len()/cycle)
			sessions, turns = cycles*cycle, cycles*turns
		}
	}
	return view{sessions, func(i int) dataset.Session {
		s := src.At(i)
		if i == sessions-1 {
			s, _ = cut(s, lastTurns)
		}
		return s
	}}
}

// cut keeps the first n turns of a task, and returns how many of the n are left over.
// A turn's children come before the next turn, so every turn that stays has all that it awaits.
func cut(s dataset.Session, n int) (dataset.Session, int) {
	turns := s.Turns
	s.Turns = nil
	for ; len(turns) > 0 && n > 0; turns = turns[1:] {
		turn := turns[0]
		turn.Spawn, n = nil, n-1
		for _, child := range turns[0].Spawn {
			if n > 0 {
				child, n = cut(child, n)
				turn.Spawn = append(turn.Spawn, child)
			}
		}
		s.Turns = append(s.Turns, turn)
	}
	return s, n
}

// Warmup returns n requests like the first turns of src, without their times and children. They have ids of
// their own, so their synthetic text differs from that of src, except for shared prefixes.
func Warmup(src dataset.Source, n int) dataset.Source {
	return view{n, func(i int) dataset.Session {
		turn := src.At(i % src.Len()).Turns[0]
		turn.Think, turn.At, turn.Spawn = nil, nil, nil
		return dataset.Session{ID: "warmup-" + strconv.Itoa(i+1), Turns: []dataset.Turn{turn}}
	}}
}

// Repeat returns n sessions: those of src in order, starting over as often as needed.
// The timestamps of each pass lie one period after those of the pass before.
func Repeat(src dataset.Source, n int, period time.Duration) dataset.Source {
	return view{n, func(i int) dataset.Session {
		if i < src.Len() {
			return src.At(i)
		}
		return shift(src.At(i%src.Len()), time.Duration(i/src.Len())*period)
	}}
}

// Loop is Repeat with a new prefix in each later pass, so that no pass hits the cache of an earlier one.
func Loop(src dataset.Source, n int, period time.Duration) dataset.Source {
	repeated := Repeat(src, n, period)
	return view{n, func(i int) dataset.Session {
		if i < src.Len() {
			return src.At(i)
		}
		return withPassPrefix(repeated.At(i), uint64(i/src.Len()))
	}}
}

// Apart gives the sessions of src a prefix that no pass of Loop has, so that they warm no cache for one.
func Apart(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session { return withPassPrefix(src.At(i), math.MaxUint64) }}
}

// withPassPrefix starts the prompts of s with words that only this pass has, and renews its made-up pictures.
func withPassPrefix(s dataset.Session, pass uint64) dataset.Session {
	return changePrefixes(withPassPictures(s, pass), func(id string, turn int, parts []dataset.Part) []dataset.Part {
		if !isSynthetic(parts) {
			return withMarker(parts, words.Key("pass", pass))
		}
		// New words in place of a marker keep the length exact.
		parts = slices.Clone(parts)
		if parts[0].Key == 0 {
			parts[0].Key = words.Key(id, uint64(turn))
		}
		parts[0].Key = words.Key("pass", pass, parts[0].Key)
		return parts
	})
}

// Isolate puts one marker before each prompt that starts with the user's own text. Like all synthetic text, the marker
// depends on the salt, so a run with a fresh salt starts with a cold cache, and shared prefixes stay shared.
func Isolate(src dataset.Source) dataset.Source {
	return view{src.Len(), func(i int) dataset.Session {
		return changePrefixes(src.At(i), func(_ string, _ int, parts []dataset.Part) []dataset.Part {
			if isSynthetic(parts) {
				return parts
			}
			return withMarker(parts, words.Key("isolate"))
		})
	}}
}

// markerTokens is enough words for no two markers to be alike.
const markerTokens = 4

func withMarker(parts []dataset.Part, key uint64) []dataset.Part {
	return append([]dataset.Part{{Tokens: markerTokens, Key: key}}, parts...)
}

func isSynthetic(parts []dataset.Part) bool { return len(parts) > 0 && parts[0].Tokens > 0 }

// changePrefixes returns a copy of a task with new parts in the first message of each whole prompt.
// A fork's first prompt is not whole: it opens with its parent's, which has been changed.
func changePrefixes(root dataset.Session, change func(id string, turn int, parts []dataset.Part) []dataset.Part) dataset.Session {
	return task.Map(root, func(s *dataset.Session) {
		for n := range s.Turns {
			if !isWholePrompt(*s, n) {
				continue
			}
			turn := &s.Turns[n]
			turn.Input = slices.Clone(turn.Input)
			if len(turn.Input) == 0 || len(turn.Input[0].Parts) == 0 {
				// The first message has no text to change, as when it only calls a tool.
				turn.Input = slices.Insert(turn.Input, 0, dataset.Message{Role: "system"})
			}
			turn.Input[0].Parts = change(s.ID, n, turn.Input[0].Parts)
		}
	})
}

// isWholePrompt reports whether turn n of s is sent with no history.
func isWholePrompt(s dataset.Session, n int) bool { return n == 0 && !s.Fork || s.Turns[n].Reset }
