package compare

import (
	"math"

	"example.com/parley/report"
)

// Verdict says what a Difference means. Lower is better in all that is judged.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Same    Verdict = "same"
	Unclear Verdict = "unclear"
)

// failureRate is the key of the share of sent turns that failed.
const failureRate = "failure_rate"

// timings are the metrics that are judged, besides failureRate.
var timings = []string{report.TimeToFirstToken, report.InterTokenLatency, report.RequestLatency}

var shortNames = map[string]string{
	report.TimeToFirstToken: "TTFT", report.InterTokenLatency: "ITL", report.RequestLatency: "Latency",
}

// Difference is one figure of a scenario against that of the first.
type Difference struct {
	Scenario  string  `json:"scenario"`
	Metric    string  `json:"metric"`
	Statistic string  `json:"statistic"`
	Baseline  float64 `json:"baseline"`
	Value     float64 `json:"value"`
	// Change is Value/Baseline − 1, but Value − Baseline for the failure rate, whose baseline is often 0.
	Change  float64  `json:"change"`
	Low     *float64 `json:"low"` // nil if the turns are too few
	High    *float64 `json:"high"`
	Verdict Verdict  `json:"verdict"`
	Reason  string   `json:"reason,omitempty"` // for some that are Unclear

	a, b estimate
}

// evidence is what a scenario is judged on.
type evidence struct {
	name     string
	series   map[string][]series // by metric, one for each run
	ok       int                 // turns that the series could cover
	findings []report.Finding
	partial  bool // it did not get to its end
	// failedShare also covers what series leaves out: warm-up, and runs that were cut short.
	failedShare float64
}

// differences judges each scenario against the first. The intervals hold together at 95% (Bonferroni).
func differences(scenarios []evidence, minChange float64) []Difference {
	all := []Difference{}
	for _, s := range scenarios[1:] {
		all = append(all, pair(scenarios[0], s)...)
	}
	alpha := 0.05 / float64(len(all))
	moreFailures := map[string]bool{}
	for _, s := range scenarios {
		moreFailures[s.name] = s.failedShare > scenarios[0].failedShare
	}
	for _, d := range all {
		if d.Metric == failureRate && d.Value > d.Baseline {
			moreFailures[d.Scenario] = true
		}
	}
	for i := range all {
		d := &all[i]
		d.judge(alpha, minChange)
		if d.Verdict == Better && moreFailures[d.Scenario] {
			d.Verdict, d.Reason = Unclear, failsMore
		}
	}
	return all
}

// pair returns the figures that both scenarios have, not yet judged.
func pair(base, other evidence) (found []Difference) {
	add := func(metric string, s statistic) {
		a, hasA := s.estimate(base.series[metric])
		b, hasB := s.estimate(other.series[metric])
		if !hasA || !hasB || metric != failureRate && min(a.value, b.value) <= 0 {
			return
		}
		d := Difference{Scenario: other.name, Metric: metric, Statistic: s.name, Baseline: a.value, Value: b.value, a: a, b: b}
		if metric != failureRate {
			d.Reason = whyNotComparable(base, other, metric)
		}
		found = append(found, d)
	}
	for _, metric := range timings {
		add(metric, p50)
		add(metric, p90)
	}
	add(failureRate, rate)
	return found
}

func (d *Difference) judge(alpha, minChange float64) {
	if d.Metric == failureRate {
		d.Change = d.Value - d.Baseline
		d.Low, d.High = rateInterval(d.a, d.b, alpha)
	} else {
		d.Change = d.Value/d.Baseline - 1
		d.Low, d.High = ratioInterval(d.a, d.b, alpha)
	}
	switch {
	case d.Reason != "":
		d.Verdict = Unclear
	case d.Low == nil:
		d.Verdict, d.Reason = Unclear, tooFewTurns
	default:
		d.Verdict = verdict(d.Change, *d.Low, *d.High, minChange)
		if d.Verdict == Unclear && d.Value+d.Baseline == 0 {
			d.Reason = tooFewTurns // to show that failures are rare
		}
	}
}

func verdict(change, low, high, minChange float64) Verdict {
	switch {
	case low > 0 && change > minChange:
		return Worse
	case high < 0 && change < -minChange:
		return Better
	case max(math.Abs(low), math.Abs(high)) <= minChange:
		return Same
	}
	return Unclear
}
