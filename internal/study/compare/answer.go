package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/parley/internal/render"
)

// answer says in a sentence how s stands against the first scenario.
func (r *Result) answer(s Scenario) string {
	base, all := r.Scenarios[0], r.differencesOf(s)
	figures := map[Verdict][]string{}
	var noTimings string
	if !slices.ContainsFunc(all, func(d Difference) bool { return d.Metric != failureRate }) {
		noTimings = "one of the two has none"
	}
	for _, d := range all {
		switch {
		case d.Reason == runCutShort:
			noTimings = "a run was cut short"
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
	case noTimings != "":
		parts = append(parts, "not comparable in timings, since "+noTimings)
	case slices.ContainsFunc(all, func(d Difference) bool { return d.Reason == failsMore }):
		parts = append(parts, "quicker in places, but not called better, since more of its turns failed")
	case len(figures) == 1 && figures[Unclear] != nil:
		return opening + " shows no clear difference, which does not make them the same. More sessions or --repeats would tell more."
	}
	return opening + " is " + strings.Join(parts, "; ") + "."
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
	return strings.Replace(shortNames[d.Metric], "Latency", "latency", 1) + " " + d.Statistic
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
	return sign + render.Number(math.Abs(fraction)*100, 1) + unit
}
