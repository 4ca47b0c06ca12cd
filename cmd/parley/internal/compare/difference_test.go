package compare

import (
	"flag"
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
	think    float64 // the users' mean think time
}

// turn is what a workload fixes for every run.
type turn struct{ gap, prompt, output float64 }

func drawWorkload(rng *rand.Rand, turns int) []turn {
	length := func(sigma float64) float64 { return math.Exp(sigma*rng.NormFloat64() - sigma*sigma/2) }
	return mapSlice(make([]turn, turns), func(turn) turn { return turn{rng.ExpFloat64(), length(0.6), length(0.4)} })
}

func (s server) play(rng *rand.Rand, workload []turn) map[string]series {
	const slots, prefill, perToken, tokens = 4, 0.1, 0.01, 40
	speed := s.slowdown * math.Exp(s.drift*rng.NormFloat64())
	noise := func(sigma float64) float64 { return speed * math.Exp(sigma*rng.NormFloat64()) }
	free, due, now := make([]float64, slots), make([]float64, s.users), 0.0
	var ttfts, itls, latencies, failures series
	for i, t := range workload {
		user, id := 0, turnID{task: i, turn: 1}
		if s.users == 0 {
			now += t.gap * (prefill + perToken*tokens) / slots / 0.7
		} else {
			user = slices.Index(due, slices.Min(due))
			now = due[user]
		}
		slot := slices.Index(free, slices.Min(free))
		first, itl := max(now, free[slot])+prefill*t.prompt*noise(0.1), perToken*noise(0.2)
		free[slot] = first + itl*tokens*t.output
		if s.users > 0 {
			due[user] = free[slot] + t.gap*s.think
		}
		ttfts.points = append(ttfts.points, point{now, first - now, id})
		itls.points = append(itls.points, point{now, itl, id})
		latencies.points = append(latencies.points, point{now, free[slot] - now, id})
		failures.points = append(failures.points, point{now, 0, id})
	}
	correlationS := p50.of(latencies.values())
	for _, timing := range []*series{&ttfts, &itls, &latencies} {
		timing.correlationS, timing.users = correlationS, s.users
	}
	return map[string]series{
		report.TimeToFirstToken: ttfts, report.InterTokenLatency: itls, report.RequestLatency: latencies, failureRate: failures,
	}
}

func (s server) evidence(rng *rand.Rand, repeats int, workload []turn) evidence {
	e := evidence{series: map[string][]series{}}
	for range repeats {
		for key, one := range s.play(rng, workload) {
			e.series[key] = append(e.series[key], one)
		}
	}
	return e
}

var trials = flag.Int("trials", 100, "seeded trials for each case of the model queue")

// tally counts the trials with some verdict, in pairs and as if the workloads differed.
type tally struct{ paired, unpaired int }

// bothWays holds the differences of a trial, in pairs and as if the workloads differed.
type bothWays struct{ paired, unpaired []Difference }

func judgeBothWays(rules Rules, scenarios ...evidence) bothWays {
	paired := differences(scenarios, rules)
	scenarios[0].run.Digest = "other"
	return bothWays{paired, differences(scenarios, rules)}
}

func (c *tally) add(trial bothWays, holds func([]Difference) bool) {
	if holds(trial.paired) {
		c.paired++
	}
	if holds(trial.unpaired) {
		c.unpaired++
	}
}

// some reports whether the metric, or any if it is "", has one of the verdicts.
func some(metric string, verdicts ...Verdict) func([]Difference) bool {
	return func(all []Difference) bool {
		return slices.ContainsFunc(all, func(d Difference) bool {
			return (metric == "" || d.Metric == metric) && slices.Contains(verdicts, d.Verdict)
		})
	}
}

func TestVerdictsOnANoisyQueue(t *testing.T) {
	tails, err := ParseFigures([]string{"ttft:p95", "ttft:p99", "latency:p95", "latency:p99"})
	must(t, err)
	for _, c := range []struct {
		name              string
		server            server
		runs, rest, turns int // the runs of the baseline, and of the other scenario
		judge             []Figure
	}{
		{"one run, arrivals", server{1, 0, 0, 0}, 1, 1, 400, nil},
		{"one run, arrivals near saturation", server{1.3, 0, 0, 0}, 1, 1, 400, nil},
		{"one run, 12 users", server{1, 0, 12, 0.5}, 1, 1, 400, nil},
		{"one short run, 20 users", server{1, 0, 20, 0.5}, 1, 1, 180, nil},
		{"one short run, 6 users", server{1, 0, 6, 0.25}, 1, 1, 180, nil},
		{"five runs, arrivals", server{1, 0.03, 0, 0}, 5, 5, 150, nil},
		{"five runs, 12 users", server{1, 0.03, 12, 0.5}, 5, 5, 150, nil},
		{"five runs against one, 12 users", server{1, 0.03, 12, 0.5}, 5, 1, 400, nil},
		{"tails, arrivals", server{1, 0, 0, 0}, 1, 1, 1000, tails},
		{"tails, arrivals near saturation", server{1.3, 0, 0, 0}, 1, 1, 1000, tails},
		{"tails, 12 users", server{1, 0, 12, 0.5}, 1, 1, 1000, tails},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rng, slow, rules := rand.New(rand.NewPCG(1, 2)), c.server, Rules{MinChange: 0.02, Judge: c.judge}
			slow.slowdown *= 1.2
			var wrong, found, inTTFT, inLatency tally
			for range *trials {
				workload := drawWorkload(rng, c.turns)
				base := c.server.evidence(rng, c.runs, workload)
				wrong.add(judgeBothWays(rules, base, c.server.evidence(rng, c.rest, workload)), some("", Better, Worse))
				slower := judgeBothWays(rules, base, slow.evidence(rng, c.rest, workload))
				found.add(slower, some("", Worse))
				inTTFT.add(slower, some(report.TimeToFirstToken, Worse))
				inLatency.add(slower, some(report.RequestLatency, Worse))
			}
			t.Logf(c.name+": of %d trials {paired unpaired}: false verdicts %v, slowdowns found %v, in TTFT %v, in latency %v", *trials, wrong, found, inTTFT, inLatency)
			// The intervals promise a false verdict in at most 5% of trials. At that rate the count is binomial(100, 0.05),
			// which exceeds 10 with a chance of 1.1%.
			if 10*max(wrong.paired, wrong.unpaired) > *trials {
				t.Error("want false verdicts in at most 10% of the trials")
			}
			// The 90% is not derived: it is the power that we ask for at a 20% slowdown.
			if c.judge == nil && c.runs == c.rest && 10*found.paired < 9**trials {
				t.Error("want the slowdown found in at least 90% of the trials")
			}
		})
	}
}

// Six users think for 0.5, 1 and 2 times 0.5 s. Longer think times shorten the queue.
func TestDelayRatiosOnANoisyQueue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var found tally
	var changes []float64
	for range *trials {
		workload := drawWorkload(rng, 180)
		scenarios := mapSlice([]float64{0.5, 1, 2}, func(ratio float64) evidence { return server{1, 0, 6, 0.5 * ratio}.evidence(rng, 1, workload) })
		scenarios[2].name = "×2"
		changes = append(changes, commonFigures(scenarios[0], scenarios[2], Rules{})[0].Change)
		found.add(judgeBothWays(Rules{MinChange: 0.02}, scenarios...), func(all []Difference) bool {
			return some(report.TimeToFirstToken, Better)(slices.DeleteFunc(all, func(d Difference) bool { return d.Scenario != "×2" }))
		})
	}
	t.Logf("TTFT p50 changes by %.0f%%; of %d trials {paired unpaired}: found %v", 100*mean(changes), *trials, found)
	if 10*found.paired < 9**trials {
		t.Error("want the change found in at least 90% of the trials")
	}
}

// opening is a closed loop of 20 users, whose first turns queue for up to burstMS, and whose other 120 take laterMS.
func opening(burstMS, laterMS float64) evidence {
	ttfts := series{correlationS: 1, users: 20}
	for i := range 140 {
		p := point{0, burstMS * float64(i+1) / 20, turnID{task: i, turn: 1}}
		if i >= ttfts.users {
			p.at, p.value = float64(i)/15, laterMS
		}
		ttfts.points = append(ttfts.points, p)
	}
	return evidence{series: map[string][]series{report.TimeToFirstToken: {ttfts}}}
}

func TestOpeningBurstIsNeitherNoiseNorEvidence(t *testing.T) {
	base, rules := opening(700, 240), Rules{MinChange: 0.02}

	// Every later turn falls from 240 to 90 ms, and so does the p50, which leaves no doubt.
	median := differences([]evidence{base, opening(700, 90)}, rules)[0]
	if median.Verdict != Better {
		t.Fatalf("the p50 is %s, want better", median.Verdict)
	}
	near(t, "low", *median.Low, 90.0/240-1)
	near(t, "high", *median.High, 90.0/240-1)

	// A slower burst raises the p90, but it happens once, so it may be chance.
	if tail := differences([]evidence{base, opening(1400, 240)}, rules)[1]; tail.Change < 0.5 || tail.Verdict != Unclear {
		t.Errorf("the p90 changes by %v and is %s, want a rise of over a half that is unclear", tail.Change, tail.Verdict)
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
	half, _ := spreads{{variance(2, []float64{1, 2, 3}), 3, true}, {variance(5, []float64{4, 5, 6}), 3, true}}.margin(0.05)
	near(t, "Welch's margin", half, 2.776445*math.Sqrt(2.0/3))

	// Newcombe's example of 56/70 against 48/80.
	low, high := rateInterval(estimate{value: 0.6, turns: 80}, estimate{value: 0.8, turns: 70}, nil, 0.05)
	near(t, "low", *low, 0.0524)
	near(t, "high", *high, 0.3339)
}

// constant is a run whose turns all take ms, and in which every n-th fails if n is not 0.
func constant(name string, turns int, ms float64, n int) evidence {
	var latency, failures series
	for i := range turns {
		latency.points = append(latency.points, point{float64(i), ms, turnID{task: i}})
		failures.points = append(failures.points, point{at: float64(i)})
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
		all := differences([]evidence{constant("a", 1000, 100, 0), c.other}, Rules{MinChange: 0.02})
		if got := mapSlice(all, func(d Difference) Verdict { return d.Verdict }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
