package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/parley/internal/display"
)

// answer says in a sentence how s stands against the first scenario.
func (r *Result) answer(s Scenario) string {
	base, all := r.Scenarios[0], r.differencesOf(s)
	figures := map[Verdict][]string{}
	unjudged := r.unjudgedOf(s)
	for _, d := range all {
		switch {
		case slices.ContainsFunc(unjudged, func(u Unjudged) bool { return u.Metric == d.Metric }):
		case d.Verdict == Better || d.Verdict == Worse:
			figures[d.Verdict] = append(figures[d.Verdict], d.figure()+" ("+d.amount(d.Change)+")")
		case d.Metric != failureRate || s.Failed+base.Failed > 0:
			figures[d.Verdict] = append(figures[d.Verdict], d.figure())
		}
	}
	var parts []string
	for _, v := range []Verdict{Worse, Better, Same, Unclear} {
		if len(figures[v]) > 0 {
			parts = append(parts, strings.Replace(string(v), "same", "the same", 1)+" in "+list(figures[v]))
		}
	}
	opening := "Against " + base.Name + ", " + s.Name
	switch {
	case len(unjudged) > 0:
		parts = append(parts, notComparable(unjudged)...)
	case slices.ContainsFunc(all, func(d Difference) bool { return d.Reason == failsMore }):
		parts = append(parts, "quicker in places, but not called better, since more of its turns failed")
	case len(figures) == 1 && figures[Unclear] != nil:
		return opening + " shows no clear difference, which does not make them the same. More sessions or --repeats would tell more."
	}
	return opening + " is " + strings.Join(parts, "; ") + "."
}

// notComparable has a clause for each reason.
func notComparable(all []Unjudged) (clauses []string) {
	var reasons []string
	metrics := map[string][]string{}
	for _, u := range all {
		if metrics[u.Reason] == nil {
			reasons = append(reasons, u.Reason)
		}
		metrics[u.Reason] = append(metrics[u.Reason], inProse(u.Metric))
	}
	for _, reason := range reasons {
		names := list(metrics[reason])
		if len(metrics[reason]) == len(timings) {
			names = "timings"
		}
		clauses = append(clauses, "not comparable in "+names+", since "+explanations[reason])
	}
	return clauses
}

func (r *Result) unjudgedOf(s Scenario) []Unjudged {
	return slices.DeleteFunc(slices.Clone(r.Unjudged), func(u Unjudged) bool { return u.Scenario != s.Name })
}

func (r *Result) differencesOf(s Scenario) []Difference {
	return slices.DeleteFunc(slices.Clone(r.Differences), func(d Difference) bool { return d.Scenario != s.Name })
}

// method says which figures were used, and which experiment ran.
func (r *Result) method() []string {
	text := "Steady figures: turns sent from the end of ramp and warm-up to the last session's start."
	if r.Figures == wholeFigures {
		text = fmt.Sprintf("Whole-run figures, since not every run has %d steady turns; more sessions would give them.", leastSteadyTurns)
	}
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.summaries) > 1 }) {
		text += " Each is the mean over a scenario's runs."
	}
	if r.Experiment == "" {
		return []string{text}
	}
	return []string{experiments[r.Experiment], text}
}

func (r *Result) rules() string {
	return fmt.Sprintf("The intervals hold together at 95%%. Better or worse needs one without 0 and a change beyond %.4g%%; "+
		"same, one within ±%.4[1]g%%. Failure rates differ in percentage points (pt).", r.MinChange*100)
}

func (d Difference) figure() string {
	if d.Metric == failureRate {
		return "failure rate"
	}
	return inProse(d.Metric) + " " + d.Statistic
}

func inProse(metric string) string {
	return strings.Replace(shortNames[metric], "Latency", "latency", 1)
}

// amount writes a change, or an end of its interval.
func (d Difference) amount(fraction float64) string {
	sign, unit := "+", "%"
	if fraction < 0 {
		sign = "-"
	}
	if d.Metric == failureRate {
		unit = " pt"
	}
	if fraction >= 1000 {
		return "over +99,999%"
	}
	return sign + display.Number(math.Abs(fraction)*100, 1) + unit
}
