// Package calibrate searches for the costs with which the model in internal/engine comes closest to measurements.
package calibrate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"example.com/parley/internal/engine"
)

// Residual is the logarithm of a predicted value over the measured one, and how much it counts.
type Residual struct{ LogRatio, Weight float64 }

// Search looks for the costs that make the weighted mean of the absolute residuals least.
// It works on their logarithms, so a cost that is 0 in Prior stays 0.
type Search struct {
	// Residuals must return the same number of residuals, with the same weights, for any parameters.
	Residuals func(engine.Params) []Residual
	// Prior gives the limits, and the costs that are taken where the data says nothing.
	Prior engine.Params
	// FitKV makes KVTokens one of the unknowns, and no less than LeastKV.
	FitKV   bool
	LeastKV int
}

const (
	smoothing   = 0.02  // residuals below this count as if squared
	priorWeight = 0.001 // the loss for a cost that is e times its prior
	farthest    = 12    // no logarithm strays further from its prior
)

// Prior returns costs in the proportions of a GPU server whose decode step takes stepMs.
func Prior(stepMs float64) engine.Params {
	return engine.Params{
		OverheadMs: 10, LagSteps: 0.5, StepMs: stepMs, TokenMs: stepMs / 200, FreeTokens: 64,
		SequenceMs: stepMs / 200, ContextMs: stepMs / 2e5, PositionMs: stepMs / 5e6,
	}
}

// Perturb multiplies each cost by a random factor, whose logarithm has the given standard deviation.
func Perturb(p engine.Params, spread float64, random *rand.Rand) engine.Params {
	for _, cost := range costs(&p) {
		*cost *= math.Exp(spread * random.NormFloat64())
	}
	return p
}

// Round keeps four digits of each cost, which is more than any data can tell.
func Round(p engine.Params) engine.Params {
	for _, cost := range costs(&p) {
		*cost, _ = strconv.ParseFloat(fmt.Sprintf("%.4g", *cost), 64)
	}
	return p
}

func costs(p *engine.Params) []*float64 {
	return []*float64{&p.OverheadMs, &p.LagSteps, &p.StepMs, &p.TokenMs, &p.FreeTokens, &p.SequenceMs, &p.ContextMs, &p.PositionMs}
}

// kvScale shortens the steps in KVTokens, to which the loss is far more sensitive than to any cost.
const kvScale = 0.5

// params returns the parameters at a point, whose coordinates are logarithms of multiples of the prior.
func (s Search) params(x []float64) engine.Params {
	p := s.Prior
	factor := func(v float64) float64 { return math.Exp(min(max(v, -farthest), farthest)) }
	for _, cost := range costs(&p) {
		if *cost > 0 {
			*cost, x = *cost*factor(x[0]), x[1:]
		}
	}
	p.LagSteps = min(p.LagSteps, 2)
	if s.FitKV {
		p.KVTokens = max(int(float64(p.KVTokens)*factor(x[0]*kvScale)), s.LeastKV, 1)
	}
	return p
}

// point is the inverse of params. What p lacks comes from the prior.
func (s Search) point(p engine.Params) (x []float64) {
	log := func(v, prior float64) float64 {
		if v == 0 {
			return 0
		}
		return math.Log(v / prior)
	}
	for i, prior := range costs(&s.Prior) {
		if *prior > 0 {
			x = append(x, log(*costs(&p)[i], *prior))
		}
	}
	if s.FitKV {
		x = append(x, log(float64(p.KVTokens), float64(s.Prior.KVTokens))/kvScale)
	}
	return x
}

// residuals returns the data's residuals, with weights that sum to 1, and then the prior's.
func (s Search) residuals(x []float64) []Residual {
	all, total := s.Residuals(s.params(x)), 0.0
	for _, r := range all {
		total += r.Weight
	}
	for i := range all {
		all[i].Weight /= total
	}
	for _, v := range x {
		all = append(all, Residual{v, priorWeight})
	}
	return all
}

func smoothAbs(v float64) float64 { return math.Sqrt(v*v + smoothing*smoothing) }

func loss(residuals []Residual) (sum float64) {
	for _, r := range residuals {
		sum += r.Weight * smoothAbs(r.LogRatio)
	}
	return sum
}

// Descend takes up to so many damped Gauss-Newton steps from start, and returns the best parameters and their loss.
// Its differences are wide, because the order of events makes the loss rough.
func (s Search) Descend(ctx context.Context, start engine.Params, steps int) (engine.Params, float64) {
	x := s.point(start)
	at := s.residuals(x)
	jacobian, damping := mat.NewDense(len(at), len(x), nil), 0.01
	for improved := true; improved && steps > 0 && ctx.Err() == nil; steps-- {
		// These weights make least squares minimise the absolute values.
		weights, scaled := make([]float64, len(at)), make([]float64, len(at))
		for i, r := range at {
			weights[i] = math.Sqrt(r.Weight / smoothAbs(r.LogRatio))
			scaled[i] = weights[i] * r.LogRatio
		}
		fd.Jacobian(jacobian, func(y, x []float64) {
			for i, r := range s.residuals(x) {
				y[i] = weights[i] * r.LogRatio
			}
		}, x, &fd.JacobianSettings{Step: 0.05, OriginValue: scaled})
		var gradient, step mat.VecDense
		gradient.MulVec(jacobian.T(), mat.NewVecDense(len(at), scaled))
		improved = false
		for try := 0; try < 6 && !improved; try++ {
			var normal mat.Dense
			normal.Mul(jacobian.T(), jacobian)
			for i := range x {
				normal.Set(i, i, normal.At(i, i)+damping)
			}
			if step.SolveVec(&normal, &gradient) != nil {
				break
			}
			next := slices.Clone(x)
			for i := range next {
				next[i] -= min(max(step.AtVec(i), -1.5), 1.5)
			}
			if there := s.residuals(next); loss(there) < loss(at) {
				x, at, improved, damping = next, there, true, damping/4
			} else {
				damping *= 6
			}
		}
	}
	return s.params(x), loss(at)
}

// Polish goes on from start with Nelder-Mead, which needs no slope, for so many evaluations.
func (s Search) Polish(ctx context.Context, start engine.Params, evaluations int) (engine.Params, float64) {
	best := s.point(start)
	least := loss(s.residuals(best))
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			l := loss(s.residuals(x))
			if l < least {
				best, least = slices.Clone(x), l
			}
			return l
		},
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	// However the optimiser stops, the best point so far stands.
	_, _ = optimize.Minimize(problem, best, &optimize.Settings{FuncEvaluations: evaluations}, &optimize.NelderMead{SimplexSize: 0.3})
	return s.params(best), least
}
