package synth

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/picture"
	"example.com/parley/internal/task"
	"example.com/parley/internal/words"
)

// Pictures describes the made-up pictures of each turn.
type Pictures struct {
	Seed          uint64
	Count         int
	Width, Height Dist   // pixels, from 1 to 4096
	Format        string // "png" (the default) or "jpeg"
}

// WithPictures adds pictures to each turn of src that ends with a user's message.
// Their sizes depend only on p and the session's id, and nothing else in a session changes.
func WithPictures(src dataset.Source, p Pictures) dataset.Source {
	if p.Count <= 0 {
		return src
	}
	return pictured{src, p}
}

type pictured struct {
	dataset.Source
	Pictures
}

func (p pictured) At(i int) dataset.Session { return task.Map(p.Source.At(i), p.addTo) }

func (p Pictures) addTo(s *dataset.Session) {
	stream := func(quantity string) *rand.Rand {
		return rand.New(rand.NewPCG(words.Key(quantity, p.Seed), words.Key(quantity, words.Key(s.ID))))
	}
	width, height := stream("width"), stream("height")
	for n := range s.Turns {
		input := slices.Clone(s.Turns[n].Input)
		if len(input) == 0 || input[len(input)-1].Role != "user" {
			continue
		}
		m := &input[len(input)-1]
		m.Pictures = slices.Clip(m.Pictures)
		for range p.Count {
			m.Pictures = append(m.Pictures, dataset.Picture{Format: cmp.Or(p.Format, "png"), Width: p.Width.side(width), Height: p.Height.side(height)})
		}
		s.Turns[n].Input = input
	}
}

// side drops a draw's sign and its fraction, as GenAI-Perf does.
func (d Dist) side(r *rand.Rand) int {
	return max(int(math.Abs(d.draw(r, -picture.MaxSide, picture.MaxSide))), 1)
}
