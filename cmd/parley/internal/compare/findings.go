package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// How far scenarios may lie apart without a warning.
const (
	loadTolerance   = 0.10
	outputTolerance = 0.05
)

// The values of Result.Experiment.
const (
	fixedConcurrency = "fixed_concurrency"
	fixedRate        = "fixed_rate"
	mixedLoads       = "mixed"
)

var experiments = map[string]string{
	fixedConcurrency: "The delay ratio was varied at a fixed concurrency, so it changes the load: users who think longer " +
		"send fewer turns a second. To hold the load and change the live sessions, use --session-rate.",
	fixedRate: "The delay ratio was varied at a fixed session rate, so it changes the live sessions, and with them the " +
		"evictions from the cache. To hold the users and change the load, use --session-concurrency alone.",
	mixedLoads: "The delay ratio differs, and so does the concurrency or the session rate, so a change may come from either.",
}

func (r *Result) experiment() string {
	base := r.Scenarios[0].firstRun().Load
	differs := func(how func(report.Load) bool) bool {
		return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return how(s.firstRun().Load) })
	}
	switch {
	case !differs(func(l report.Load) bool { return l.DelayRatio != base.DelayRatio }), r.ratioUnused():
		return ""
	case differs(func(l report.Load) bool {
		return l.Concurrency != base.Concurrency || l.Rate != base.Rate || l.Speedup != base.Speedup
	}):
		return mixedLoads
	case closedLoop(base):
		return fixedConcurrency
	}
	return fixedRate
}

// addFindings warns of all that makes the comparison unfair or weak.
func (r *Result) addFindings() {
	if names := r.namesWhere(Scenario.hasCutRun); names != "" {
		r.add("incomplete", "A run of "+names+" was cut short. It is left out if its scenario has a whole run; if not, its timings get no verdict.")
	}
	r.warnOfNoEffect()
	base := r.Scenarios[0]
	if names := r.otherWorkloads(); names != "" {
		r.add("workload_differs", fmt.Sprintf("The workloads differ: %s did not play the same sessions as %s, "+
			"so a change may come from the sessions and not the server.", names, base.label()))
	}
	if span := r.rangeIfApart(loadTolerance, func(s Scenario) *float64 { return s.TurnsPerSecond }); span != "" {
		advice := "Under --session-concurrency, quicker replies or shorter delays bring more turns; --session-rate holds the load."
		if !closedLoop(base.firstRun().Load) {
			advice = "If the rate is the same, the server fell behind or the runs were too short to settle; try a longer --warmup-duration."
		}
		r.add("load_differs", "The load differs: turns a second range "+span+", so the server was not equally busy. "+advice)
	}
	if span := r.rangeIfApart(outputTolerance, func(s Scenario) *float64 { return s.average(report.OutputSequenceLength) }); span != "" {
		r.add("output_differs", "Mean output lengths differ: tokens a reply range "+span+", and latency follows length. "+
			"Judge by TTFT and ITL, or fix the length with --output-tokens-mean.")
	}
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.summaries) == 1 }) {
		r.add("single_run", "Run-to-run spread is unknown: the intervals of a single run come from blocks of time within it. "+
			"Use --repeats 5 before you rely on a small change.")
	}
	r.Findings = append(r.Findings, r.findingsOfRuns()...)
}

// otherWorkloads lists the scenarios with a run that played other sessions than the first scenario.
func (r *Result) otherWorkloads() string {
	base := r.Scenarios[0]
	otherWorkload := func(run *report.Summary) bool {
		if base.predicted() { // Its repeats have seeds of their own.
			return !slices.ContainsFunc(base.summaries, func(b *report.Summary) bool { return b.Run.Digest == run.Run.Digest })
		}
		return run.Run.Digest != base.firstRun().Digest
	}
	return r.namesWhere(func(s Scenario) bool { return slices.ContainsFunc(s.summaries, otherWorkload) })
}

func (r *Result) add(code, message string) {
	r.Findings = append(r.Findings, report.Finding{Code: code, Message: message})
}

// namesWhere lists the scenarios for which test is true.
func (r *Result) namesWhere(test func(Scenario) bool) string {
	var names []string
	for _, s := range r.Scenarios {
		if test(s) {
			names = append(names, s.label())
		}
	}
	return list(names)
}

// rangeIfApart names the least and the greatest of a figure, if they differ by more than tolerance.
func (r *Result) rangeIfApart(tolerance float64, of func(Scenario) *float64) string {
	known := slices.DeleteFunc(slices.Clone(r.Scenarios), func(s Scenario) bool { return of(s) == nil })
	if len(known) == 0 {
		return ""
	}
	order := func(a, b Scenario) int { return cmp.Compare(*of(a), *of(b)) }
	least, most := slices.MinFunc(known, order), slices.MaxFunc(known, order)
	if *of(most) <= *of(least)*(1+tolerance) {
		return ""
	}
	return fmt.Sprintf("from %s (%s) to %s (%s)", display.Optional(of(least), 2), least.label(), display.Optional(of(most), 2), most.label())
}

// findingsOfRuns passes on each kind of finding once, with the scenarios that have it.
func (r *Result) findingsOfRuns() (found []report.Finding) {
	for _, s := range r.Scenarios {
		for _, f := range s.findings() {
			sameCode := func(other report.Finding) bool { return other.Code == f.Code }
			if slices.ContainsFunc(found, sameCode) {
				continue
			}
			if r.namesWhere(func(o Scenario) bool { return !slices.Contains(o.findings(), f) }) != "" {
				f.Message = "In " + s.label() + ": " + f.Message
				if others := r.namesWhere(func(o Scenario) bool { return o.Name != s.Name && slices.ContainsFunc(o.findings(), sameCode) }); others != "" {
					f.Message += " Likewise in " + others + "."
				}
			}
			found = append(found, f)
		}
	}
	return found
}

func (s Scenario) findings() []report.Finding {
	return slices.Concat(mapSlice(s.summaries, func(run *report.Summary) []report.Finding { return run.Findings })...)
}

// list writes "a, b and c".
func list(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// minPacedShare is the share of later turns that think times must pace for the delay ratio to matter.
const minPacedShare = 0.05

// ratioUnused reports whether the delay ratio differs, although think times paced next to no turn in any scenario.
func (r *Result) ratioUnused() bool {
	ratio := r.Scenarios[0].firstRun().Load.DelayRatio
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.firstRun().Load.DelayRatio != ratio }) &&
		!slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.pacedShare >= minPacedShare })
}

func (r *Result) warnOfNoEffect() {
	var sets []string
	for _, first := range r.Scenarios {
		if names := r.namesWhere(func(s Scenario) bool { return s.sameAs == first.Name }); names != "" {
			sets = append(sets, names+" sent the same as "+first.label())
		}
	}
	if sets != nil {
		r.add("no_effect", fmt.Sprintf("The varied flag changed nothing in what was sent: %s. A difference between them is noise, "+
			"or lies in how they were measured.", list(sets)))
	}
	if sets != nil || !r.ratioUnused() {
		return
	}
	amount, advice := "nothing", "The workload needs later turns with delays."
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.pacedShare > 0 }) {
		amount = "next to nothing"
	}
	if r.Scenarios[0].firstRun().Load.Speedup > 0 {
		advice = "Later turns wait for their timestamps unless you give --timestamps first."
	}
	r.add("no_effect", "The delay ratio changed "+amount+" in what was sent, so it explains no difference. "+advice)
}
