package compare

import (
	"fmt"
	"math"
	"slices"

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

// taskTimings are judged too, where both scenarios have them.
var taskTimings = []string{report.TaskLatency, report.TaskServerTime}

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
	name      string
	series    map[string][]series // by metric, one for each run
	ok        int                 // turns that the series could cover
	tasks     *report.Tasks
	subAgents bool
	run       report.Run // the first
	findings  []report.Finding
	partial   bool // it did not get to its end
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
	for _, metric := range slices.Concat(timings, taskTimings) {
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
			d.Reason = tooFewTurns // It takes more turns to show that failures are rare.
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

// The values of Difference.Reason and Unjudged.Reason.
const (
	runCutShort     = "run cut short"
	tooFewTurns     = "too few turns"
	failsMore       = "more failures"
	notMeasured     = "not measured"
	streamBuffered  = "stream buffered"
	promptsCut      = "prompts cut"
	thinkingDiffers = "think times differ"
	tasksDiffer     = "tasks differ"
	tasksLeftOut    = "tasks left out"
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

// minCoverage is how much of the baseline's coverage a scenario needs. The turns that lack a value may be the slow ones.
const minCoverage = 0.8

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

func (e evidence) finishedShare() float64 {
	return float64(e.tasks.Count) / float64(e.tasks.Count+e.tasks.LeftOut)
}

func (e evidence) found(code string) bool {
	return slices.ContainsFunc(e.findings, func(f report.Finding) bool { return f.Code == code })
}

// whyNotComparable returns the reason why a timing of the two cannot be compared, or "".
func whyNotComparable(base, other evidence, metric string) string {
	switch {
	case base.partial || other.partial:
		return runCutShort // The two did not play the same turns.
	case base.found("prompt_truncated") != other.found("prompt_truncated"):
		return promptsCut // The two did not do the same work.
	case report.Definition(metric).Streamed && (base.found("stream_buffered") || other.found("stream_buffered")):
		return streamBuffered
	case slices.Contains(taskTimings, metric):
		return whyTasksNotComparable(base, other, metric)
	case other.coverage(metric) < minCoverage*base.coverage(metric):
		return notMeasured
	case metric == report.RequestLatency && base.coverage(metric) == 0: // The baseline had no reply at all.
		return notMeasured
	}
	return ""
}

// whyTasksNotComparable rules out the changes in a task's time that are the user's own, and not the server's.
func whyTasksNotComparable(base, other evidence, metric string) string {
	a, b := base.run.Load, other.run.Load
	least, most := min(base.finishedShare(), other.finishedShare()), max(base.finishedShare(), other.finishedShare())
	samePace := a.DelayRatio == b.DelayRatio && a.MaxDelayMS == b.MaxDelayMS && a.Timestamps == b.Timestamps &&
		(a.Speedup == b.Speedup || a.Timestamps == "first")
	switch {
	case base.run.Digest != other.run.Digest:
		return tasksDiffer // More turns or longer think times make a longer task on any server.
	case !samePace && (metric == report.TaskLatency || base.subAgents): // The pace decides how far sub-agents overlap.
		return thinkingDiffers
	case least < minCoverage*most:
		return tasksLeftOut // The tasks that did not finish may be the slow ones.
	case a.DurationMS != b.DurationMS, a.DurationMS > 0 && least < minCoverage:
		return tasksLeftOut // A deadline cuts the long tasks, and a faster server or a longer run finishes more of them.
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
			return fmt.Errorf("%s is worse than %s in %s (%s)", d.Scenario, base, d.figureName(), d.formatChange(d.Change))
		}
	}
	if names := r.namesWhere(Scenario.hasCutRun); names != "" {
		return fmt.Errorf("a run of %s was cut short, which could hide a slowdown; run it again to its end", names)
	}
	for _, u := range r.Unjudged {
		if u.Reason != tooFewTurns {
			return fmt.Errorf("%s could not be judged against %s in %s, since %s", u.Scenario, base, nameInSentence(u.Metric), explanations[u.Reason])
		}
	}
	return nil
}
