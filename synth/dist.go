package synth

import (
	"math"
	"math/rand/v2"
	"time"

	"example.com/parley/internal/ceiling"
	"example.com/parley/internal/words"
)

// Family is the shape of a Dist.
type Family string

// The families. The empty Family is Normal.
const (
	Normal      Family = "normal"
	LogNormal   Family = "lognormal"
	Exponential Family = "exponential" // ignores Stddev; a count is geometric, from 1
)

// Dist is a distribution. Mean and Stddev are those of the quantity itself, never of its logarithm.
// A draw outside the quantity's range is clamped, not redrawn.
type Dist struct {
	Mean, Stddev float64
	Family       Family
}

// stream returns the random numbers of one quantity in one session. No quantity shares
// a stream, so changing how one is drawn leaves the others as they were.
func (s Spec) stream(quantity string, session int) *rand.Rand {
	return rand.New(rand.NewPCG(
		words.Key(quantity, s.Seed, uint64(session), 0),
		words.Key(quantity, s.Seed, uint64(session), 1),
	))
}

func (d Dist) draw(r *rand.Rand, least, most float64) float64 {
	var x float64
	// The conversions forbid a fused multiply-add, which would round differently on some CPUs.
	switch d.Family {
	case Exponential:
		x = d.Mean * r.ExpFloat64()
	case LogNormal:
		variance := math.Log1p(math.Pow(d.Stddev/d.Mean, 2)) // of the logarithm
		x = d.Mean * math.Exp(float64(math.Sqrt(variance)*r.NormFloat64())-float64(variance/2))
	default:
		x = d.Mean + float64(d.Stddev*r.NormFloat64())
	}
	if x > least { // false for NaN
		return min(x, most)
	}
	return least
}

// count is a whole number from 1. Rounding an exponential and raising it to 1 would shift its
// mean, so that family draws the geometric distribution that has the mean exactly.
func (d Dist) count(r *rand.Rand, most float64) int {
	if d.Family != Exponential {
		return int(math.RoundToEven(d.draw(r, 1, most)))
	}
	if !(d.Mean > 1) {
		return 1
	}
	return int(min(1+r.ExpFloat64()/-math.Log1p(-1/d.Mean), most))
}

func (d Dist) turns(r *rand.Rand) int { return d.count(r, ceiling.Turns) }

// tokens is at least 1, since 0 means unset in a Turn. A normal draw drops its fraction, as in GenAI-Perf.
func (d Dist) tokens(r *rand.Rand) int {
	if d.Family == LogNormal || d.Family == Exponential {
		return d.count(r, ceiling.Tokens)
	}
	return int(d.draw(r, 1, ceiling.Tokens))
}

func (s Spec) think(r *rand.Rand) time.Duration {
	think := time.Duration(math.RoundToEven(s.Think.draw(r, 0, ceiling.ThinkMs))) * time.Millisecond
	if s.MaxThink > 0 {
		return min(think, s.MaxThink)
	}
	return think
}
