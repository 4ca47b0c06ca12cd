package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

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
	Paired  bool     `json:"paired"`           // the interval compares each turn with itself in the other scenario

	// One of these estimates what each scenario needs to settle an Unclear verdict, if more samples can.
	MoreTurns   int `json:"more_turns,omitempty"`
	MoreRepeats int `json:"more_repeats,omitempty"`

	a, b          estimate
	alpha         float64 // the chance that the interval misses
	turnsPerValue float64 // above 1 for the metrics of tasks
	spreads       spreads
}

// evidence is what a scenario is judged on.
type evidence struct {
	name      string
	series    map[string][]series // by metric, one for each run
	ok        int                 // turns that the series could cover
	tasks     *report.Tasks
	subAgents bool
	run       report.Run // the first
	mixed     bool       // its runs played different workloads
	findings  []report.Finding
	partial   bool // it did not get to its end
	// failedShare also covers what series leaves out: warm-up, and runs that were cut short.
	failedShare float64
}

// differences judges each scenario against the first. The intervals hold together at 95% (Bonferroni).
func differences(scenarios []evidence, rules Rules) []Difference {
	all := []Difference{}
	for _, s := range scenarios[1:] {
		all = append(all, commonFigures(scenarios[0], s, rules)...)
	}
	// A figure that is not comparable gets no verdict, so it cannot add a false one.
	judged := slices.DeleteFunc(slices.Clone(all), func(d Difference) bool { return d.Reason != "" })
	alpha := 0.05 / float64(max(len(judged), 1))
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
		d.judge(alpha, rules.MinChange)
		if d.Verdict == Better && moreFailures[d.Scenario] {
			d.Verdict, d.Reason = Unclear, failsMore
		}
	}
	return all
}

// commonFigures returns the figures that both scenarios have, not yet judged.
func commonFigures(base, other evidence, rules Rules) (found []Difference) {
	for _, f := range append(slices.Clone(rules.figures()), Figure{failureRate, average}) {
		a, hasA := f.statistic.estimate(base.series[f.metric])
		b, hasB := f.statistic.estimate(other.series[f.metric])
		if !hasA || !hasB || f.metric != failureRate && min(a.value, b.value) <= 0 {
			continue
		}
		d := Difference{
			Scenario: other.name, Metric: f.metric, Statistic: f.statistic.name, Baseline: a.value, Value: b.value,
			a: a, b: b, turnsPerValue: 1,
		}
		if slices.Contains(taskTimings, f.metric) {
			d.turnsPerValue = max(1, float64(other.ok)/float64(b.turns))
		}
		if f.metric == failureRate {
			d.Change, d.spreads = b.value-a.value, spreads{a.spread(linear), b.spread(linear)}
			found = append(found, d)
			continue
		}
		d.Change, d.Reason = b.value/a.value-1, whyNotComparable(base, other, f.metric)
		d.spreads, d.Paired = changeSpreads(a, b, base.run.Digest == other.run.Digest && !base.mixed && !other.mixed)
		found = append(found, d)
	}
	return found
}

// interval bounds the change, as it would be with growth times the samples.
func (d Difference) interval(growth float64) (low, high *float64) {
	if d.Metric != failureRate {
		return ratioInterval(d.Value/d.Baseline, d.spreads.grown(growth), d.alpha)
	}
	d.a.turns, d.b.turns = int(float64(d.a.turns)*growth), int(float64(d.b.turns)*growth)
	return rateInterval(d.a, d.b, d.spreads.grown(growth), d.alpha)
}

func (d *Difference) judge(alpha, minChange float64) {
	d.alpha = alpha
	d.Low, d.High = d.interval(1)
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
	runCutShort:     "a run was cut short",
	tooFewTurns:     "there were too few turns for an interval",
	notMeasured:     "too many turns have no value",
	streamBuffered:  "a stream was buffered",
	promptsCut:      "one of the servers cut prompts short",
	thinkingDiffers: "the think times differ",
	tasksDiffer:     "the tasks differ",
	tasksLeftOut:    "too many tasks did not finish",
}

// Unjudged is a timing in which a scenario might be worse than the first without any verdict showing it.
type Unjudged struct {
	Scenario  string `json:"scenario"`
	Metric    string `json:"metric"`
	Statistic string `json:"statistic,omitempty"` // set if only this chosen figure of the metric is meant
	Reason    string `json:"reason"`
}

func (u Unjudged) name() string {
	return strings.TrimSpace(nameInSentence(u.Metric) + " " + u.Statistic)
}

func (u Unjudged) covers(d Difference) bool {
	return d.Scenario == u.Scenario && d.Metric == u.Metric && (u.Statistic == "" || d.Statistic == u.Statistic)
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
	case slices.Contains(taskTimings, metric) && (base.tasks == nil || other.tasks == nil):
		return notMeasured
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

// unjudged lists the timings that cannot be compared or have no interval for any statistic, and each chosen figure without one.
func unjudged(scenarios []evidence, differences []Difference, rules Rules) []Unjudged {
	all, base := []Unjudged{}, scenarios[0]
	lacksInterval := func(u Unjudged) bool {
		return !slices.ContainsFunc(differences, func(d Difference) bool { return u.covers(d) && d.Low != nil })
	}
	for _, s := range scenarios[1:] {
		for _, metric := range rules.required() {
			u := Unjudged{Scenario: s.name, Metric: metric, Reason: whyNotComparable(base, s, metric)}
			if u.Reason == "" && rules.Judge == nil && base.coverage(metric) > 0 && lacksInterval(u) {
				u.Reason = tooFewTurns
			}
			if u.Reason != "" {
				all = append(all, u)
				continue
			}
			for _, f := range rules.Judge {
				u.Statistic = f.statistic.name
				if f.metric != metric || !lacksInterval(u) {
					continue
				}
				u.Reason = notMeasured
				if slices.ContainsFunc(differences, u.covers) {
					u.Reason = tooFewTurns
				}
				all = append(all, u)
			}
		}
	}
	return all
}

// Gate returns an error if any verdict is Worse, or if missing evidence could hide one.
// Too few turns fail it only for a figure that was chosen by name.
func (r *Result) Gate() error {
	base := r.Scenarios[0].label()
	for _, d := range r.Differences {
		if d.Verdict == Worse {
			return fmt.Errorf("%s is worse than %s in %s (%s)", label(d.Scenario), base, d.figureName(), d.formatChange(d.Change))
		}
	}
	if names := r.namesWhere(Scenario.hasCutRun); names != "" {
		return fmt.Errorf("a run of %s was cut short, which could hide a slowdown; run it again to its end", names)
	}
	if names := r.otherWorkloads(); names != "" && r.rules.Judge != nil {
		return fmt.Errorf("the workloads differ: %s did not play the same sessions as %s; run both with the same workload flags and seed", names, base)
	}
	for _, u := range r.Unjudged {
		cause := fmt.Sprintf("%s could not be judged against %s in %s, since %s", label(u.Scenario), base, u.name(), explanations[u.Reason])
		switch {
		case u.Reason != tooFewTurns:
			return errors.New(cause)
		case r.rules.Judge != nil:
			return fmt.Errorf("%s; %s", cause, r.Differences[slices.IndexFunc(r.Differences, u.covers)].shortfall())
		}
	}
	return nil
}
