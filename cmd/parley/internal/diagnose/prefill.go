package diagnose

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/parley/dataset"
)

const (
	shortestPrompt = 16 // tokens
	longestPrompt  = 8000
	longestWaitMS  = 5000
	prefillTokens  = 100_000 // of all prompts together, as a hosted API charges for them
	// laterRequests is what the probes of the cache and of parallel requests may need.
	laterRequests = 2*cachePairs + 1 + maxParallel
)

// probePrefill lengthens an uncached prompt as far as it may, and then repeats both ends until the slope has converged.
func (e *prober) probePrefill(ctx context.Context) {
	maxSize := longestPrompt
	if window := e.conn.Server.ContextWindow; window > 0 {
		maxSize = min(maxSize, (window-e.helloPrompt-e.shortOutput)*9/10) // Synthetic lengths are not exact on every tokenizer.
	}
	shortest := min(shortestPrompt, maxSize/4)
	var points []point
	size, repeats := min(2*shortest, maxSize), 0
	for spent := 0; spent+size <= prefillTokens && shortest > 0 && e.canContinue(1+laterRequests); {
		tokens := size
		if repeats%3 == 1 {
			tokens = shortest
		}
		spent += tokens
		r, ok := e.sendOne(ctx, userTurn(e.shortOutput, dataset.Part{Tokens: tokens}))
		if !ok {
			if tokens > e.longest { // It may have exceeded a context window that the server does not report.
				maxSize = max(tokens/2, e.longest, shortest)
				size = maxSize
			}
			continue
		}
		points = append(points, point{float64(*r.PromptTokens - orZero(r.CachedTokens)), waitMS(r)})
		e.longest, e.LongestPrompt = max(e.longest, tokens), new(max(orZero(e.LongestPrompt), *r.PromptTokens))
		e.line = fit(points, e.BaseSpread.width()/3)
		if longer := min(e.nextPromptSize(size, waitMS(r)), maxSize); tokens == size && longer > size+size/4 {
			size, repeats = longer, 0
		} else if repeats++; e.line.converged(repeats) {
			break
		}
	}
	if e.line.significant() {
		e.PrefillMSPerToken, e.PrefillPerSecond = rounded(e.line.slope), rounded(1000/e.line.slope)
		e.PrefillError = rounded(2 * e.line.slopeError / e.line.slope)
	} else if e.line.slopeError > 0 {
		e.PrefillAtMost = rounded(max(e.line.slope, 0) + 3*e.line.slopeError)
	}
}

// nextPromptSize returns up to four times size, but no more than should give a first token after 5 s.
func (e *prober) nextPromptSize(size int, lastMS float64) int {
	base := *e.BaseTTFTMS
	allowed := math.Max(longestWaitMS-base, base/2) // a server that is always slow still needs a slope
	return int(float64(size) * min(4, allowed/max(lastMS-base, 1)))
}

// point is the wait for the first token of a prompt with so many uncached tokens.
type point struct{ tokens, ms float64 }

// line is ms = intercept + slope × tokens. The zero line is no fit.
type line struct{ intercept, slope, slopeError float64 }

func (l line) residual(p point) float64 { return p.ms - l.intercept - l.slope*p.tokens }

// significant reports whether the slope is more than six standard errors above 0.
func (l line) significant() bool { return l.slope > 0 && l.slope > 6*l.slopeError }

// converged reports whether more prompts would be wasted, because the slope is exact or lost in noise.
func (l line) converged(repeats int) bool {
	return repeats >= 4 && l.slopeError < 0.003*l.slope || repeats >= 6 && l.slope < 2*l.slopeError
}

// fit is least squares without the outliers. noise is the least standard deviation to assume of a point,
// since a few points can fall in line by chance.
func fit(points []point, noise float64) line {
	if len(points) < 3 {
		return line{}
	}
	points = withoutOutliers(points)
	var xs, ys []float64
	for _, p := range points {
		xs, ys = append(xs, p.tokens), append(ys, p.ms)
	}
	n := float64(len(points))
	mean, xVariance := stat.PopMeanVariance(xs, nil)
	sxx := n * xVariance
	if n < 3 || sxx < 1 {
		return line{}
	}
	var l line
	l.intercept, l.slope = stat.LinearRegression(xs, ys, nil, false)
	// Long prompts vary more than short ones, so each point brings its own variance (HC2).
	var variance float64
	for _, p := range points {
		weight := (p.tokens - mean) / sxx
		leverage := 1/n + weight*weight*sxx
		variance += weight * weight * max(l.residual(p)*l.residual(p)/max(1-leverage, 1e-6), noise*noise)
	}
	l.slopeError = math.Sqrt(variance)
	return l
}

// withoutOutliers drops the points that are far slower than a line through the medians, as after a stall.
// Nothing makes a request too quick, so those below stay.
func withoutOutliers(points []point) []point {
	var most float64
	for _, p := range points {
		most = max(most, p.tokens)
	}
	half := func(p point) int {
		if p.tokens > most/2 {
			return 1
		}
		return 0
	}
	var slopes, intercepts []float64
	for _, long := range points {
		for _, short := range points {
			if half(long) > half(short) {
				slopes = append(slopes, (long.ms-short.ms)/(long.tokens-short.tokens))
			}
		}
	}
	rough := line{slope: median(slopes)}
	for _, p := range points {
		intercepts = append(intercepts, rough.residual(p))
	}
	rough.intercept = median(intercepts)
	var residuals [2][]float64
	for _, p := range points {
		residuals[half(p)] = append(residuals[half(p)], math.Abs(rough.residual(p)))
	}
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool {
		return rough.residual(p) > max(6*median(residuals[half(p)]), 0.01*p.ms)
	})
}
