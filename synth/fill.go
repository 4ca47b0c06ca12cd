package synth

import (
	"math/rand/v2"
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
)

// Fill returns src with what it leaves unset drawn from s: the length of each zero Part, an Output
// of 0 if s.Output has a mean, and, unless s.Think is zero, the think time of each later turn that
// has neither Think nor At. It fills sub-agents too, and leaves src's own sessions untouched.
func Fill(src dataset.Source, s Spec) dataset.Source { return filled{src, s} }

type filled struct {
	dataset.Source
	Spec
}

func (f filled) At(i int) dataset.Session {
	input, output, think := f.stream("input", i), f.stream("output", i), f.stream("think", i)
	return task.Map(f.Source.At(i), func(s *dataset.Session) { f.fill(s, input, output, think) })
}

func (f filled) fill(session *dataset.Session, input, output, think *rand.Rand) {
	for n := range session.Turns {
		turn := &session.Turns[n]
		turn.Input = slices.Clone(turn.Input)
		for m := range turn.Input {
			turn.Input[m].Parts = f.sized(turn.Input[m].Parts, input)
		}
		if turn.Output == 0 && f.Output.Mean > 0 {
			turn.Output = f.Output.tokens(output)
		}
		if turn.Reply != nil {
			reply := *turn.Reply
			reply.Parts = f.sized(reply.Parts, input)
			turn.Reply = &reply
		}
		if n > 0 && turn.Think == nil && turn.At == nil && (f.Think.Mean > 0 || f.Think.Stddev > 0) {
			turn.Think = new(f.think(think))
		}
	}
}

// sized returns parts with a length drawn for each zero Part, copying them if there is one.
func (f filled) sized(parts []dataset.Part, r *rand.Rand) []dataset.Part {
	if !slices.Contains(parts, dataset.Part{}) {
		return parts
	}
	parts = slices.Clone(parts)
	for i := range parts {
		if parts[i] == (dataset.Part{}) {
			parts[i].Tokens = f.Input.tokens(r)
		}
	}
	return parts
}
