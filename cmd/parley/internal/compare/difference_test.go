package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/parley/report"
)

// server is a first-come queue before four slots, with log-normal service times.
type server struct {
	slowdown float64 // multiplies every service time
	drift    float64 // the spread of the speed from run to run
	users    int     // a closed loop of this many users; 0 for Poisson arrivals that keep the slots 70% busy at a slowdown of 1
}

func (s server) play(rng *rand.Rand, turns int) map[string]series {
	const slots, prefill, perToken, tokens = 4, 0.1, 0.01, 40
	speed := s.slowdown * math.Exp(s.drift*rng.NormFloat64())
	noise := func(sigma float64) float64 { return speed * math.Exp(sigma*rng.NormFloat64()) }
	free, due, now := make([]float64, slots), make([]float64, s.users), 0.0
	var ttfts, itls, latencies, failures series
	for range turns {
		user := 0
		if s.users == 0 {
			now += rng.ExpFloat64() * (prefill + perToken*tokens) / slots / 0.7
		} else {
			user = slices.Index(due, slices.Min(due))
			now = due[user]
		}
		slot := slices.Index(free, slices.Min(free))
		first, itl := max(now, free[slot])+prefill*noise(0.3), perToken*noise(0.2)
		free[slot] = first + itl*tokens
		if s.users > 0 {
			due[user] = free[slot] + rng.ExpFloat64()*0.5
		}
		ttfts.points = append(ttfts.points, point{now, first - now})
		itls.points = append(itls.points, point{now, itl})
		latencies.points = append(latencies.points, point{now, free[slot] - now})
		failures.points = append(failures.points, point{now, 0})
	}
	correlationS := 2 * p50.of(latencies.values())
	ttfts.correlationS, itls.correlationS, latencies.correlationS = correlationS, correlationS, correlationS
	return map[string]series{
		report.TimeToFirstToken: ttfts, report.InterTokenLatency: itls, report.RequestLatency: latencies, failureRate: failures,
	}
}

func (s server) evidence(rng *rand.Rand, repeats, turns int) evidence {
	e := evidence{series: map[string][]series{}}
	for range repeats {
		for key, one := range s.play(rng, turns) {
			e.series[key] = append(e.series[key], one)
		}
	}
	return e
}

func TestVerdictsOnANoisyQueue(t *testing.T) {
	for _, c := range []struct {
		name           string
		server         server
		repeats, turns int
	}{
		{"one run, arrivals", server{1, 0, 0}, 1, 400},
		{"one run, arrivals near saturation", server{1.3, 0, 0}, 1, 400},
		{"one run, 12 users", server{1, 0, 12}, 1, 400},
		{"five runs, arrivals", server{1, 0.03, 0}, 5, 150},
		{"five runs, 12 users", server{1, 0.03, 12}, 5, 150},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rng, slow := rand.New(rand.NewPCG(1, 2)), c.server
			slow.slowdown *= 1.2
			var falseVerdicts, found, foundInLatency int
			for range 100 {
				base := c.server.evidence(rng, c.repeats, c.turns)
				verdicts := func(s server) []Verdict {
					all := differences([]evidence{base, s.evidence(rng, c.repeats, c.turns)}, 0.02)
					return mapSlice(all, func(d Difference) Verdict { return d.Verdict })
				}
				if v := verdicts(c.server); slices.Contains(v, Better) || slices.Contains(v, Worse) {
					falseVerdicts++
				}
				v := verdicts(slow)
				if slices.Contains(v, Worse) && !slices.Contains(v, Better) {
					found++
				}
				if latency := v[4:6]; slices.Contains(latency, Worse) {
					foundInLatency++
				}
			}
			t.Logf("of 100 trials: %d false verdicts, %d slowdowns found, %d of them in latency", falseVerdicts, found, foundInLatency)
			// The intervals promise a false verdict in at most 5% of trials. At that rate the count is binomial(100, 0.05),
			// which exceeds 10 with a chance of 1.1%. One run near saturation misses the promise (79 in 1,000 trials),
			// and other seeds can fail there. The 90 is not derived: it is the power that we ask for at a 20% slowdown.
			if falseVerdicts > 10 || found < 90 {
				t.Error("want at most 10 false verdicts and at least 90 found")
			}
		})
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-4) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestIntervalsMatchPublishedValues(t *testing.T) {
	// Each variance of a mean is 1/3, with 4 degrees of freedom together; tables give t = 2.776445.
	a, b := estimate{value: 2, samples: []float64{1, 2, 3}}, estimate{value: 5, samples: []float64{4, 5, 6}}
	half, _ := margin(a, b, func(v float64) float64 { return v }, 0.05)
	near(t, "Welch's margin", half, 2.776445*math.Sqrt(2.0/3))

	// Newcombe's example of 56/70 against 48/80.
	low, high := rateInterval(estimate{value: 0.6, turns: 80}, estimate{value: 0.8, turns: 70}, 0.05)
	near(t, "low", *low, 0.0524)
	near(t, "high", *high, 0.3339)
}

// constant is a run whose turns all take ms, and in which every n-th fails if n is not 0.
func constant(name string, turns int, ms float64, n int) evidence {
	var latency, failures series
	for i := range turns {
		latency.points = append(latency.points, point{float64(i), ms})
		failures.points = append(failures.points, point{float64(i), 0})
		if n > 0 && i%n == 0 {
			failures.points[i].value = 1
		}
	}
	return evidence{name: name, series: map[string][]series{report.RequestLatency: {latency}, failureRate: {failures}}}
}

func TestVerdictRules(t *testing.T) {
	cut := constant("b", 1000, 200, 0)
	cut.partial = true
	for _, c := range []struct {
		name  string
		other evidence
		want  []Verdict // latency p50 and p90, and the failure rate
	}{
		{"faster", constant("b", 1000, 80, 0), []Verdict{Better, Better, Same}},
		{"sure but slight", constant("b", 1000, 101, 0), []Verdict{Same, Same, Same}},
		{"faster with one failure", constant("b", 1000, 80, 1000), []Verdict{Unclear, Unclear, Same}},
		{"slower and failing", constant("b", 1000, 120, 10), []Verdict{Worse, Worse, Worse}},
		{"too few for a p90", constant("b", 19, 120, 0), []Verdict{Worse, Unclear, Unclear}},
		{"cut short", cut, []Verdict{Unclear, Unclear, Same}},
	} {
		all := differences([]evidence{constant("a", 1000, 100, 0), c.other}, 0.02)
		if got := mapSlice(all, func(d Difference) Verdict { return d.Verdict }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
