package workload

import (
	"math"
	"testing"
	"time"

	"example.com/parley/dataset"
)

// counted is a source that counts the sessions read from it.
type counted struct {
	dataset.Source
	reads int
}

func (c *counted) At(i int) dataset.Session {
	c.reads++
	return c.Source.At(i)
}

// oneAndThree has a session of one turn and a session of three, each turn with 10 tokens in and 5 out.
func oneAndThree() dataset.Sessions {
	turn := dataset.Turn{Input: user(dataset.Part{Tokens: 10}), Output: 5}
	return dataset.Sessions{{ID: "a", Turns: []dataset.Turn{turn}}, {ID: "b", Turns: []dataset.Turn{turn, turn, turn}}}
}

func TestABillionSessionsAreSampled(t *testing.T) {
	src := &counted{Source: Repeat(oneAndThree(), 1e9, 0)}
	v, _ := NewSample(src, 2).Measure(t.Context(), func(d time.Duration) time.Duration { return d })
	if src.reads > 11_000 {
		t.Errorf("read %d sessions", src.reads)
	}
	// 10,000 draws of 1 or 3 have a standard error of 0.5%.
	if v.Sessions != 1e9 || math.Abs(float64(v.Turns)/2e9-1) > 0.02 || math.Abs(float64(v.Output)/1e10-1) > 0.02 {
		t.Errorf("got %+v, want 2e9 turns and 1e10 output tokens", v)
	}
}

func TestSampledDigestCoversTheSizeAndTheWholeFile(t *testing.T) {
	file := make(dataset.Sessions, 2*wholeSessions)
	digest := func(n int) string { return NewSample(Repeat(file, n, 0), len(file)).Digest(t.Context()) }
	if digest(len(file)) != Digest(t.Context(), file) {
		t.Error("a file that plays once must keep its digest")
	}
	before := digest(1e9)
	if before == digest(1e9-1) {
		t.Error("the number of sessions must count")
	}
	if file[123_457].ID = "changed"; before == digest(1e9) {
		t.Error("every session of the file must count")
	}
}

func TestFirstTurnsSkipsWholeCycles(t *testing.T) {
	for _, c := range []struct{ turns, sessions, last int }{
		{1, 1, 1}, {3, 2, 2}, {4, 2, 3}, {5, 3, 1}, {1e9, 5e8, 3}, {1e9 + 2, 5e8 + 2, 1}, {3e9, 1e9, 3},
	} {
		src := &counted{Source: Repeat(oneAndThree(), 1e9, 0)}
		got := FirstTurns(src, c.turns, 2)
		if last := len(got.At(got.Len() - 1).Turns); got.Len() != c.sessions || last != c.last || src.reads > 5 {
			t.Errorf("%+v: got %d sessions, the last with %d turns, in %d reads", c, got.Len(), last, src.reads)
		}
	}
}
