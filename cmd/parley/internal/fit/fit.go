package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/parley/internal/calibrate"
	"example.com/parley/internal/engine"
)

// Limits are what is known of a server beforehand. Fit finds those that are 0 or nil.
type Limits struct {
	MaxBatch, StepTokens, KVTokens int
	CacheTokens                    *int
	AtLeast                        engine.AtLeast // marks those that are only lower bounds
}

// ErrTooFew is returned for data with too few timings to fit.
var ErrTooFew = errors.New("too few requests have timings")

const (
	leastRequests = 8
	restartWork   = 40_000 // requests, summed over the restarts
	mostRounds    = 12
	closeEnough   = 0.03 // a loss that leaves nothing to find, since that of an exact fit is over 0.02
	// A limit counts as reached only if it lowers the loss by this factor.
	limitGain = 1.1
	// A held-out error in latency above this gets a warning, as does twice as much in TTFT.
	poorError = 0.2
)

// Fit returns the profile of the server that the data came from, but for its Source and Model. The same data gives the same profile.
func Fit(ctx context.Context, data []Series, known Limits) (engine.Profile, error) {
	x := measure(data)
	data = holdOut(data, x.Requests)
	f := fitter{data: sample(data), known: known, extent: x, budget: budget{left: searchEvents}}
	if x.Requests < leastRequests || f.stepMs() == 0 {
		return engine.Profile{}, fmt.Errorf("%w: a fit needs %d with a latency, and the data has %d", ErrTooFew, leastRequests, x.Requests)
	}
	if longest := f.longest(); known.KVTokens > 0 && !known.AtLeast.KVTokens && known.KVTokens < longest {
		return engine.Profile{}, fmt.Errorf("--kv-tokens is %d, but the server answered a request of %d tokens: correct it, or leave it out", known.KVTokens, longest)
	}
	best := f.search(ctx)
	if ctx.Err() != nil {
		return engine.Profile{}, ctx.Err()
	}

	p := engine.Profile{Format: engine.Format, Params: calibrate.Round(best), Seen: x.Seen}
	if !f.streamed() { // Then nothing shows how many requests ran at once.
		x.running, x.runningTokens = 0, 0
	}
	atLeast := func(limit *int, bounds ...int) bool {
		unreached := *limit == 0
		if unreached {
			*limit = slices.Max(bounds)
		}
		return unreached
	}
	p.AtLeast.MaxBatch = atLeast(&p.Params.MaxBatch, known.MaxBatch, x.running)
	p.AtLeast.StepTokens = atLeast(&p.Params.StepTokens, known.StepTokens) // Timings give no bound on it.
	p.AtLeast.KVTokens = atLeast(&p.Params.KVTokens, known.KVTokens, x.runningTokens)
	p.Error = compare(p.Params, f.data, func(o *Observation) bool { return o.HeldOut }).fitError()
	if known.CacheTokens != nil {
		p.Params.CacheTokens, p.AtLeast.CacheTokens = *known.CacheTokens, known.AtLeast.CacheTokens
	} else {
		sizeCache(&p, data)
	}
	if known.StepTokens == 0 && !p.AtLeast.StepTokens {
		p.Notes = append(p.Notes, "The tokens in a step are an estimate that may be off twofold. Give --step-tokens if you know them.")
	}
	p.Notes = append(p.Notes, gaps(data, x)...)
	if e := p.Error; e != nil && (exceeds(e.Latency, poorError) || exceeds(e.TTFT, 2*poorError)) {
		p.Notes = append(p.Notes, "The model fits this server poorly, so do not rely on its predictions. "+
			"The server may have had other users, or shared its machine: measure it again when it is quiet.")
	}
	return p, p.Params.Check()
}

// exceeds reports whether either measure of an error is beyond the limit.
func exceeds(d engine.Deviation, limit float64) bool {
	return d.Mean != nil && d.Median != nil && max(math.Abs(*d.Mean), *d.Median) > limit
}

type fitter struct {
	data   []Series
	known  Limits
	extent extent
	budget budget
}

// A candidate is one form of the model, with the best costs found for it.
type candidate struct {
	search calibrate.Search
	params engine.Params
	loss   float64
	limits int // how many limits it claims that were not given
}

func (c candidate) score() float64 { return c.loss * math.Pow(limitGain, float64(c.limits)) }

// descend improves c's costs, with at most 1/parts of the remaining budget.
func (f *fitter) descend(ctx context.Context, c candidate, steps, parts int) candidate {
	ctx, stop := f.budget.part(ctx, parts)
	defer stop()
	c.params, c.loss = c.search.Descend(ctx, c.params, steps)
	return c
}

func byScore(a, b candidate) int { return cmp.Compare(a.score(), b.score()) }

// search fits each form of the model, and refines the best. A limit that was not reached is 0 in the result.
func (f *fitter) search(ctx context.Context) engine.Params {
	forms := f.forms()
	for i := range forms {
		forms[i] = f.descend(ctx, forms[i], 8, 3*len(forms))
	}
	// One start often stalls, so each form starts again near the best costs so far, and near its prior.
	random := rand.New(rand.NewPCG(1, 2))
	for round := range min(max(restartWork/requests(f.data)/len(forms), 1), mostRounds) {
		leader := slices.MinFunc(forms, byScore)
		if round > 0 && (leader.loss < closeEnough || f.budget.left < searchEvents/2) {
			break
		}
		for i, c := range forms {
			spread := 0.3 * float64(min(round, 1))
			if c.params = leader.params; round%2 == 1 {
				c.params, spread = c.search.Prior, 0.7
			}
			c.params = calibrate.Perturb(c.params, spread, random)
			// Preempted requests seem to hold memory, so the true limit may be well below the most that was seen.
			c.params.KVTokens = int(float64(c.search.Prior.KVTokens) * (1.05 - 0.45*random.Float64()))
			forms[i] = slices.MinFunc([]candidate{forms[i], f.descend(ctx, c, 8, 2*len(forms))}, byScore)
		}
	}
	best := slices.MinFunc(forms, byScore)

	if f.known.StepTokens == 0 {
		// Until it has its budget, a server with small steps may look more like one that reads prompts serially.
		chunked := slices.MinFunc(slices.DeleteFunc(forms, func(c candidate) bool { return c.params.SerialPrefill }), byScore)
		budgets := []candidate{best}
		for tokens := 256; tokens <= 16384; tokens *= 2 {
			if tokens > f.extent.running {
				c := chunked
				c.search.Prior.StepTokens, c.limits = tokens, c.limits+1
				budgets = append(budgets, f.descend(ctx, c, 3, 8))
			}
		}
		best = slices.MinFunc(budgets, byScore)
	}
	ctx, stop := f.budget.part(ctx, 1)
	defer stop()
	best.params, _ = best.search.Polish(ctx, best.params, 400)
	return best.params
}

// forms returns both ways to schedule prompts, each with and without every unknown limit that the data may have reached.
func (f *fitter) forms() []candidate {
	exact := func(limit int, atLeast bool) int {
		if atLeast {
			return 0
		}
		return limit
	}
	prior := calibrate.Prior(f.stepMs())
	prior.MaxBatch = exact(f.known.MaxBatch, f.known.AtLeast.MaxBatch)
	prior.StepTokens = exact(f.known.StepTokens, f.known.AtLeast.StepTokens)
	prior.KVTokens = exact(f.known.KVTokens, f.known.AtLeast.KVTokens)
	forms := []candidate{{search: calibrate.Search{Residuals: f.residuals, Prior: prior, LeastKV: f.longest()}}}
	vary := func(change func(*candidate)) {
		for _, c := range forms {
			change(&c)
			forms = append(forms, c)
		}
	}
	vary(func(c *candidate) { c.search.Prior.SerialPrefill, c.search.Prior.FreeTokens = true, 0 })
	if queued := f.streamed() && f.extent.InFlight > f.extent.running; queued {
		if f.known.MaxBatch == 0 {
			vary(func(c *candidate) { c.search.Prior.MaxBatch, c.limits = f.extent.running, c.limits+1 })
		}
		if f.known.KVTokens == 0 {
			vary(func(c *candidate) {
				c.search.Prior.KVTokens, c.search.FitKV, c.limits = f.extent.runningTokens, true, c.limits+1
			})
		}
	}
	return forms
}

// fitted yields the requests whose timings the search may use.
func (f *fitter) fitted(yield func(*Observation) bool) {
	for _, s := range f.data {
		for i := range s {
			if s[i].timed() && !s[i].HeldOut && !yield(&s[i]) {
				return
			}
		}
	}
}

func (f *fitter) streamed() bool {
	for o := range f.fitted {
		if o.TTFT > 0 {
			return true
		}
	}
	return false
}

// stepMs guesses the time of a decode step from the fastest replies. It returns 0 if there are none.
func (f *fitter) stepMs() float64 {
	var steps []time.Duration
	for o := range f.fitted {
		if step := cmp.Or(itl(o.TTFT, o.Latency, o.Output), o.Latency/time.Duration(max(o.Output, 1))); step > 0 {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	return 0.8 * max(steps[len(steps)/20].Seconds()*1000, 0.01)
}

// longest returns the tokens of the largest request that the server took.
func (f *fitter) longest() (tokens int) {
	for _, s := range f.data {
		for i := range s {
			if s[i].TTFT > 0 || s[i].Latency > 0 {
				tokens = max(tokens, s[i].Prompt+s[i].Output)
			}
		}
	}
	return tokens
}

// residuals compares the time to the first token, and the time from then to the last, which is less noisy and counts double.
func (f *fitter) residuals(p engine.Params) (all []calibrate.Residual) {
	add := func(predicted, measured time.Duration, weight float64) {
		all = append(all, calibrate.Residual{LogRatio: math.Log(float64(max(predicted, time.Microsecond)) / float64(measured)), Weight: weight})
	}
	for _, s := range f.data {
		timings, events := replay(p, s, false)
		f.budget.spend(events)
		for i, t := range timings {
			o := &s[i]
			if !o.timed() || o.HeldOut {
				continue
			}
			ttft, weight := cmp.Or(t.TTFT, o.CancelAfter), cmp.Or(o.Weight, 1)
			if o.TTFT > 0 {
				add(ttft, o.TTFT, 0.5*weight)
			}
			if o.TTFT == 0 {
				add(t.Latency, o.Latency, weight)
			} else if itl(o.TTFT, o.Latency, o.Output) > 0 {
				add(t.Latency-ttft, o.Latency-o.TTFT, weight)
			}
		}
	}
	return all
}
