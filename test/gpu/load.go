package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"example.com/parley/internal/engine"
)

// A sweep is ten loads at one mean length of prompts and replies.
type sweep struct{ input, output int }

// A load is a row of the sweeps' file.
type load struct {
	sweep
	level     int     // alone, 1 to 8 for the rates, or flood
	rate      float64 // 0 for a closed loop
	inFlight  int
	seconds   float64
	completed int
	measured  result
}

const (
	alone = 0 // one request at a time
	flood = 9 // a closed loop of 512, whose throughput is the sweep's saturation throughput
)

// A result is means over the completed requests, in milliseconds, and how many completed in a second. NaN is unknown.
type result struct{ ttft, itl, latency, throughput float64 }

func readSweeps(path string) (loads []load, err error) {
	rows, err := readCSV(path)
	if err != nil {
		return nil, err
	}
	rates := map[sweep]int{}
	for i, row := range rows[1:] {
		number := func(column string) float64 {
			if place := slices.Index(rows[0], column); place >= 0 {
				if v, err := strconv.ParseFloat(row[place], 64); err == nil {
					return v
				}
			}
			return math.NaN()
		}
		l := load{
			sweep: sweep{int(number("input_mean")), int(number("output_mean"))}, inFlight: int(number("max_in_flight")),
			seconds: number("duration_s"), completed: int(number("completed")),
			measured: result{number("ttft_ms"), number("itl_ms"), number("latency_ms"), number("achieved_per_s")},
		}
		if l.input < 1 || l.output < 1 || l.inFlight < 1 || !(l.seconds > 0) {
			return nil, fmt.Errorf("%s:%d lacks input_mean, output_mean, max_in_flight or duration_s", path, i+2)
		}
		if rate := number("rate_per_s"); rate > 0 {
			rates[l.sweep]++
			l.rate, l.level = rate, rates[l.sweep]
		} else if l.inFlight > 1 {
			l.level = flood
		}
		if number("errors") <= 20 { // The others ran into the client's timeout.
			loads = append(loads, l)
		}
	}
	return loads, nil
}

// play sends the load as GuideLLM did. To save time it stops after about so many requests,
// and lets the second half of that time stand for the rest of the load's.
func (l load) play(p engine.Params, most int) result {
	seconds := l.seconds * min(float64(most)/float64(l.completed), 1)
	stop := time.Duration(seconds * 1e9)
	random := rand.New(rand.NewPCG(uint64(l.input), uint64(l.output)))
	draw := func(mean int) int { return mean/2 + random.IntN(mean+1) }
	type request struct {
		sent, first time.Duration
		output      int
	}
	var (
		e        = engine.New(p)
		requests []request
		events   []engine.Event
		sum      result
		now      time.Duration
	)
	for now <= stop {
		due := engine.Never
		if e.Load() < l.inFlight {
			due = now
			if l.rate > 0 { // A second's worth goes at once, and the rest are evenly spaced.
				due = max(now, time.Duration((float64(len(requests))-math.Max(math.Floor(l.rate), 1)+1)/l.rate*1e9))
			}
		}
		if due < e.Next() {
			now = due
			r := engine.Request{ID: len(requests), Prompt: draw(l.input), Output: draw(l.output)}
			requests = append(requests, request{sent: now, output: r.Output})
			e.Submit(now, r)
			continue
		}
		now = e.Next()
		events = e.Advance(now, events[:0])
		for _, event := range events {
			r := &requests[event.ID]
			if event.Kind == engine.FirstToken {
				r.first = now
			} else if event.Kind == engine.Done && now <= stop {
				weight := 1.0
				if now > stop/2 {
					weight = 2*l.seconds/seconds - 1
				}
				sum.ttft += weight * float64(r.first-r.sent) / 1e6
				sum.itl += weight * float64(now-r.first) / 1e6 / float64(r.output-1)
				sum.latency += weight * float64(now-r.sent) / 1e6
				sum.throughput += weight
			}
		}
	}
	n := sum.throughput
	return result{sum.ttft / n, sum.itl / n, sum.latency / n, n / l.seconds}
}
