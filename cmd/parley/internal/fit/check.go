package fit

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"example.com/parley/internal/engine"
)

// Comparison puts predictions beside measurements.
type Comparison struct {
	Requests     int     `json:"requests"`
	Rejected     int     `json:"rejected"`     // of those, how many exceed the profile's KV memory, and so are left out
	Extrapolated bool    `json:"extrapolated"` // the load or the lengths exceed those that the profile was fitted to
	TTFT         *Metric `json:"ttft_ms"`
	ITL          *Metric `json:"itl_ms"`
	Latency      *Metric `json:"latency_ms"`
}

// Metric is one metric over the requests that have it, in milliseconds.
type Metric struct {
	Measured    Figures `json:"measured"`
	Predicted   Figures `json:"predicted"`
	MedianError float64 `json:"median_error"` // of single requests, as a fraction of the measured value
}

// Figures summarise a metric.
type Figures struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
}

// Check replays measured requests against a profile.
func Check(p engine.Profile, data []Series) Comparison {
	c, x := compare(p.Params, data, func(*Observation) bool { return true }), measure(data).Seen
	c.Extrapolated = x.InFlight > p.Seen.InFlight || x.InFlightTokens > p.Seen.InFlightTokens ||
		x.PromptTokens > p.Seen.PromptTokens || x.OutputTokens > p.Seen.OutputTokens
	return c
}

func compare(p engine.Params, data []Series, counts func(*Observation) bool) (c Comparison) {
	var ttft, gap, latency pairs
	for _, s := range data {
		timings, _ := replay(p, s, true)
		for i, t := range timings {
			o := &s[i]
			if !o.timed() || !counts(o) {
				continue
			}
			c.Requests++
			if t.TTFT == 0 && o.CancelAfter == 0 {
				c.Rejected++
			}
			ttft.add(o.TTFT, t.TTFT)
			gap.add(itl(o.TTFT, o.Latency, o.Output), itl(t.TTFT, t.Latency, o.Output))
			latency.add(o.Latency, t.Latency)
		}
	}
	c.TTFT, c.ITL, c.Latency = ttft.metric(), gap.metric(), latency.metric()
	return c
}

type pairs struct{ measured, predicted, errors []float64 }

func (p *pairs) add(measured, predicted time.Duration) {
	if measured > 0 && predicted > 0 {
		p.measured, p.predicted = append(p.measured, float64(measured)/1e6), append(p.predicted, float64(predicted)/1e6)
		p.errors = append(p.errors, math.Abs(float64(predicted)/float64(measured)-1))
	}
}

func (p *pairs) metric() *Metric {
	if len(p.errors) == 0 {
		return nil
	}
	return &Metric{figures(p.measured), figures(p.predicted), figures(p.errors).P50}
}

// figures interpolates percentiles between the nearest ranks, as reports do.
func figures(values []float64) Figures {
	slices.Sort(values)
	at := func(q float64) float64 {
		rank, part := math.Modf(q * float64(len(values)-1))
		return values[int(rank)]*(1-part) + values[min(int(rank)+1, len(values)-1)]*part
	}
	return Figures{stat.Mean(values, nil), at(0.5), at(0.9)}
}

func (c Comparison) fitError() *engine.FitError {
	if c.Requests == 0 {
		return nil
	}
	round := func(v float64) *float64 { return new(math.Round(v*1e4) / 1e4) }
	deviation := func(m *Metric) engine.Deviation {
		if m == nil {
			return engine.Deviation{}
		}
		return engine.Deviation{Mean: round(m.Predicted.Mean/m.Measured.Mean - 1), Median: round(m.MedianError)}
	}
	return &engine.FitError{HeldOut: c.Requests, TTFT: deviation(c.TTFT), ITL: deviation(c.ITL), Latency: deviation(c.Latency)}
}
