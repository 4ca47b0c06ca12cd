package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"example.com/parley/internal/calibrate"
	"example.com/parley/internal/engine"
)

// Sets A to C were in view when the model's form was chosen. D, the four sweeps that those leave over, was not.
var trainingSets = [][]sweep{
	{{64, 256}, {256, 1024}, {1024, 64}, {4096, 256}},
	{{64, 64}, {256, 256}, {1024, 1024}, {4096, 4096}},
	{{64, 1024}, {256, 64}, {1024, 4096}, {4096, 1024}},
	{{64, 4096}, {256, 4096}, {1024, 256}, {4096, 64}},
}

// fit finds the costs and the KV memory. The source does not record the other two limits, so they are assumed.
func fit(loads []load) engine.Params {
	search := calibrate.Search{Prior: calibrate.Prior(loads[0].measured.itl), FitKV: true, LeastKV: 16384}
	search.Prior.MaxBatch, search.Prior.StepTokens, search.Prior.KVTokens = 512, 8192, 1<<19
	search.Residuals = func(p engine.Params) (all []calibrate.Residual) {
		add := func(predicted, measured, weight float64) {
			if math.IsNaN(predicted) { // Nothing completed.
				predicted = 100 * measured
			}
			if measured > 0 {
				all = append(all, calibrate.Residual{LogRatio: math.Log(max(predicted/measured, 0.01)), Weight: weight})
			}
		}
		for _, l := range loads {
			r := l.play(p, 3000)
			add(r.ttft, l.measured.ttft, 0.5)
			add(r.itl, l.measured.itl, 1)
			if l.level == flood {
				add(r.throughput, l.measured.throughput, 2)
			}
		}
		return all
	}
	best, least := search.Prior, math.Inf(1)
	for _, kv := range []int{1 << 18, 1 << 19, 1 << 20} {
		start := search.Prior
		start.KVTokens = kv
		if p, loss := search.Descend(context.Background(), start, 10); loss < least {
			best, least = p, loss
		}
	}
	best, _ = search.Polish(context.Background(), best, 100)
	return calibrate.Round(best)
}

// split returns the loads of the given sweeps, and the others.
func split(loads []load, sweeps []sweep) (in, out []load) {
	for _, l := range loads {
		if slices.Contains(sweeps, l.sweep) {
			in = append(in, l)
		} else {
			out = append(out, l)
		}
	}
	return in, out
}

// errorsByLoad holds absolute errors, as fractions, for each load that has the measurement.
type errorsByLoad struct{ ttft, itl, latency, throughput []float64 }

// score returns the errors below saturation, at the saturating rate, and in the flood.
func score(p engine.Params, loads []load) (below, saturated, flooded errorsByLoad) {
	add := func(to *[]float64, predicted, measured float64) {
		if measured > 0 {
			*to = append(*to, math.Abs(predicted/measured-1))
		}
	}
	for _, l := range loads {
		e := &below
		switch l.level {
		case flood - 1:
			e = &saturated
		case flood:
			e = &flooded
		}
		r := l.play(p, l.completed)
		add(&e.ttft, r.ttft, l.measured.ttft)
		add(&e.itl, r.itl, l.measured.itl)
		add(&e.latency, r.latency, l.measured.latency)
		add(&e.throughput, r.throughput, l.measured.throughput)
	}
	return below, saturated, flooded
}

func median(values []float64) float64 {
	m, _ := stats.Median(values) // NaN if there are none
	return m
}

func scoreSweeps(loads []load) {
	fmt.Println("\n| Fitted to | TTFT (target 12) | ITL (8) | Latency (8) | Saturation throughput (6) | Its worst (12) | At the saturating rate: TTFT, ITL, latency | Worst load below it: TTFT, latency |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	for i, set := range trainingSets {
		training, rest := split(loads, set)
		below, saturated, flooded := score(fit(training), rest)
		fmt.Printf("| %c | %s | %s | %s | %s | %s | %.0f, %.0f, %.0f | %.0f, %.0f |\n", 'A'+i,
			verdict("%.1f", median(below.ttft), 0.12), verdict("%.1f", median(below.itl), 0.08), verdict("%.1f", median(below.latency), 0.08),
			verdict("%.1f", median(flooded.throughput), 0.06), verdict("%.1f", slices.Max(flooded.throughput), 0.12),
			100*median(saturated.ttft), 100*median(saturated.itl), 100*median(saturated.latency),
			100*slices.Max(below.ttft), 100*slices.Max(below.latency))
	}
}

// exampleProfile fits all sweeps but those of set D, on which it takes its error.
func exampleProfile(loads []load) engine.Profile {
	heldOut, training := split(loads, trainingSets[3])
	p := engine.Profile{
		Source:  "An example: sweeps of vLLM on an unknown GPU",
		Model:   "Llama-3.1-8B",
		Credit:  "Measured by the llm-inferno authors (github.com/llm-inferno/model-trainer), Apache-2.0",
		Params:  fit(training),
		AtLeast: engine.AtLeast{MaxBatch: true},
		Notes: []string{
			"This is an example. Its GPU is unknown, so fit your own server before you buy anything.",
			"The tokens in a step are assumed, and the prefix cache is taken to be the KV memory, as in vLLM.",
			"The error is that of the means of single loads below saturation, in four sweeps that were held out.",
		},
	}
	p.Params.CacheTokens = p.Params.KVTokens
	for _, l := range training {
		p.Seen.Requests += l.completed
		p.Seen.PromptTokens, p.Seen.OutputTokens = max(p.Seen.PromptTokens, l.input*3/2), max(p.Seen.OutputTokens, l.output*3/2)
		if l.level == flood {
			p.Seen.InFlight, p.Seen.InFlightTokens = max(p.Seen.InFlight, l.inFlight), max(p.Seen.InFlightTokens, l.inFlight*(l.input+l.output))
		}
	}
	below, _, _ := score(p.Params, heldOut)
	deviation := func(values []float64) engine.Deviation {
		return engine.Deviation{Median: new(math.Round(median(values)*1e4) / 1e4)}
	}
	p.Error = &engine.FitError{HeldOut: len(below.itl), TTFT: deviation(below.ttft), ITL: deviation(below.itl), Latency: deviation(below.latency)}
	return p
}
