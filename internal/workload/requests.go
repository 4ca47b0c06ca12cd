package workload

import (
	"math"
	"strconv"

	"example.com/parley/dataset"
)

// FirstTurns returns the sessions of src that hold its first n turns, with the last of them cut short if need be.
// If the numbers of turns repeat after cycle sessions, it reads at most two cycles; a cycle of 0 is none.
func FirstTurns(src dataset.Source, n, cycle int) dataset.Source {
	f := firstTurns{src: src}
	for turns := 0; turns < n && f.sessions < src.Len(); {
		f.lastTurns = min(n-turns, len(src.At(f.sessions).Turns))
		f.sessions, turns = f.sessions+1, turns+f.lastTurns
		if f.sessions == cycle && turns > 0 {
			cycles := min(n/turns, src.Len()/cycle)
			f.sessions, turns = cycles*cycle, cycles*turns
		}
	}
	return f
}

type firstTurns struct {
	src                 dataset.Source
	sessions, lastTurns int
}

func (f firstTurns) Len() int { return f.sessions }

func (f firstTurns) At(i int) dataset.Session {
	s := f.src.At(i)
	if i == f.sessions-1 {
		s.Turns = s.Turns[:f.lastTurns]
	}
	return s
}

// Warmup returns n requests like the first turns of src, without their times. They have ids of their own,
// and so made-up words of their own, but for those that sessions share.
func Warmup(src dataset.Source, n int) dataset.Source { return warmup{src, n} }

type warmup struct {
	src dataset.Source
	n   int
}

func (w warmup) Len() int { return w.n }

func (w warmup) At(i int) dataset.Session {
	turn := w.src.At(i % w.src.Len()).Turns[0]
	turn.Think, turn.At = nil, nil
	return dataset.Session{ID: "warmup-" + strconv.Itoa(i+1), Turns: []dataset.Turn{turn}}
}

// Apart opens the sessions of src as no pass of Loop does, so that they leave nothing in a cache for one.
func Apart(src dataset.Source) dataset.Source { return apart{src} }

type apart struct{ dataset.Source }

func (a apart) At(i int) dataset.Session { return reopen(a.Source.At(i), math.MaxUint64) }
