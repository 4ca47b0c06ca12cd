package synth

import (
	"math"
	"math/rand/v2"
	"time"

	"example.com/parley/internal/words"
)

// Dist is a normal distribution. A draw outside its quantity's range is clamped, not redrawn.
type Dist struct {
	Mean, Stddev float64
}

// Ceilings far above real use. They keep wild draws from overflowing, and within what a file may hold.
const (
	maxTurns   = 1e6
	maxTokens  = 1e8
	maxThinkMs = 1e12
)

// stream returns the random numbers of one quantity in one session. No quantity shares
// a stream, so changing how one is drawn leaves the others as they were.
func (s Spec) stream(quantity string, session int) *rand.Rand {
	return rand.New(rand.NewPCG(
		words.Key(quantity, s.Seed, uint64(session), 0),
		words.Key(quantity, s.Seed, uint64(session), 1),
	))
}

func (d Dist) draw(r *rand.Rand, least, most float64) float64 {
	// The conversion forbids a fused multiply-add, which would round differently on some CPUs.
	x := d.Mean + float64(d.Stddev*r.NormFloat64())
	if x > least { // false for NaN
		return min(x, most)
	}
	return least
}

func (d Dist) turns(r *rand.Rand) int {
	return int(math.RoundToEven(d.draw(r, 1, maxTurns)))
}

// tokens drops the fraction, as GenAI-Perf does. It is at least 1, since 0 means unset in a Turn.
func (d Dist) tokens(r *rand.Rand) int {
	return int(d.draw(r, 1, maxTokens))
}

func (d Dist) think(r *rand.Rand) time.Duration {
	return time.Duration(math.RoundToEven(d.draw(r, 0, maxThinkMs))) * time.Millisecond
}
