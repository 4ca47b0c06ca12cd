package compare

import (
	"fmt"
	"slices"

	"example.com/parley/report"
)

// The values of Difference.Reason and Unjudged.Reason.
const (
	runCutShort    = "run cut short"
	tooFewTurns    = "too few turns"
	failsMore      = "more failures"
	notMeasured    = "not measured"
	streamBuffered = "stream buffered"
	promptsCut     = "prompts cut"
)

// explanations end a sentence that begins "not comparable, since".
var explanations = map[string]string{
	runCutShort:    "a run was cut short",
	tooFewTurns:    "there were too few turns for an interval",
	notMeasured:    "too many turns have no value",
	streamBuffered: "a stream was buffered",
	promptsCut:     "one of the servers cut prompts short",
}

// Unjudged is a timing in which a scenario might be worse than the first without any verdict showing it.
type Unjudged struct {
	Scenario string `json:"scenario"`
	Metric   string `json:"metric"`
	Reason   string `json:"reason"`
}

// leastCoverage is how much of the baseline's coverage a scenario needs. The turns that lack a value may be the slow ones.
const leastCoverage = 0.8

// coverage is the share of ok turns that have a value for the metric.
func (e evidence) coverage(metric string) float64 {
	measured := 0
	for _, run := range e.series[metric] {
		for _, p := range run.points {
			if p.value > 0 {
				measured++
			}
		}
	}
	return float64(measured) / float64(max(e.ok, measured, 1))
}

func (e evidence) found(code string) bool {
	return slices.ContainsFunc(e.findings, func(f report.Finding) bool { return f.Code == code })
}

// whyNotComparable returns the reason why a timing of the two cannot be compared, or "".
func whyNotComparable(base, other evidence, metric string) string {
	switch {
	case base.partial || other.partial:
		return runCutShort // so the two did not play the same turns
	case base.found("prompt_truncated") != other.found("prompt_truncated"):
		return promptsCut // so the two did not do the same work
	case report.Definition(metric).Streamed && (base.found("stream_buffered") || other.found("stream_buffered")):
		return streamBuffered
	case other.coverage(metric) < leastCoverage*base.coverage(metric):
		return notMeasured
	case metric == report.RequestLatency && base.coverage(metric) == 0: // the baseline had no reply at all
		return notMeasured
	}
	return ""
}

// unjudged lists the timings that cannot be compared, or that have no interval for any statistic.
func unjudged(scenarios []evidence, differences []Difference) []Unjudged {
	all, base := []Unjudged{}, scenarios[0]
	for _, s := range scenarios[1:] {
		for _, metric := range timings {
			reason := whyNotComparable(base, s, metric)
			hasInterval := func(d Difference) bool { return d.Scenario == s.name && d.Metric == metric && d.Low != nil }
			if reason == "" && base.coverage(metric) > 0 && !slices.ContainsFunc(differences, hasInterval) {
				reason = tooFewTurns
			}
			if reason != "" {
				all = append(all, Unjudged{s.name, metric, reason})
			}
		}
	}
	return all
}

// Gate returns an error if any verdict is Worse, or if missing evidence could hide one.
// Small runs pass, since they measured all that was asked of them.
func (r *Result) Gate() error {
	base := r.Scenarios[0].Name
	for _, d := range r.Differences {
		if d.Verdict == Worse {
			return fmt.Errorf("%s is worse than %s in %s (%s)", d.Scenario, base, d.figure(), d.amount(d.Change))
		}
	}
	if names := r.namesWhere(Scenario.hasCutRun); names != "" {
		return fmt.Errorf("a run of %s was cut short, which could hide a slowdown; run it again to its end", names)
	}
	for _, u := range r.Unjudged {
		if u.Reason != tooFewTurns {
			return fmt.Errorf("%s could not be judged against %s in %s, since %s", u.Scenario, base, inProse(u.Metric), explanations[u.Reason])
		}
	}
	return nil
}
