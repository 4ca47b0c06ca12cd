package compare

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

var (
	// setting matches a flag with a number, as a whole part of a scenario's name.
	setting = regexp.MustCompile(`^([a-z-]+)=([\d.]+)$`)
	// plainNames word the settings that are most often varied.
	plainNames = map[string]string{
		"session-delay-ratio": "delays ×%s", "speedup": "speed ×%s", "session-concurrency": "%s at once", "session-rate": "%s sessions/s",
	}
)

// label is a scenario's name as people read it, such as "delays ×0.5".
func label(name string) string {
	parts := strings.Split(name, ",")
	for i, part := range parts {
		if m := setting.FindStringSubmatch(part); m != nil && plainNames[m[1]] != "" {
			parts[i] = fmt.Sprintf(plainNames[m[1]], m[2])
		}
	}
	return strings.Join(parts, ",")
}

func (s Scenario) label() string { return label(s.Name) }

// opening says what was run, where and when.
func (r *Result) opening() string {
	runs := slices.Concat(mapSlice(r.Scenarios, func(s Scenario) []*report.Summary { return s.summaries })...)
	turns := mapSlice(runs, func(s *report.Summary) int { return s.Counts.OK + s.Counts.Failed })
	size := display.Count(slices.Max(turns), "turn")
	if least := slices.Min(turns); least != slices.Max(turns) {
		size = display.Integer(least) + " to " + size
	}
	text := "Compared " + shortList(mapSlice(r.Scenarios, Scenario.label)) + " in " + display.Count(len(runs), "run") + " of " + size
	var places, models []string
	for _, s := range runs {
		switch {
		case s.Run.Predicted != nil:
			places = append(places, "a server profile (predicted, not measured)")
		case s.Run.Simulated:
			places = append(places, "the simulator")
		default:
			places, models = append(places, s.Run.URLs...), append(models, s.Run.Models...)
		}
	}
	if models != nil {
		text += ", with " + shortList(unique(models))
	}
	if places != nil {
		text += " on " + shortList(unique(places))
	}
	starts := mapSlice(runs, func(s *report.Summary) time.Time { return s.Run.StartedAt.UTC() })
	const layout = "2 Jan 2006 15:04"
	switch first, last := slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(starts, time.Time.Compare); {
	case first.IsZero():
	case last.Sub(first) < time.Hour:
		text += ", started " + first.Format(layout) + " UTC"
	default:
		text += ", started between " + first.Format(layout) + " and " + last.Format(layout) + " UTC"
	}
	return text + "."
}

// shortList names at most four items.
func shortList(items []string) string {
	const most = 4
	if len(items) > most {
		items = append(slices.Clone(items[:most-1]), display.Count(len(items)-most+1, "other"))
	}
	return list(mapSlice(items, func(item string) string { return display.Elide(item, 60) }))
}

// maxSentences keeps the answer short.
const maxSentences = 3

// headline is the answer for people. Of many scenarios, it words first those that are worse in something.
func (r *Result) headline() []string {
	others := slices.Clone(r.Scenarios[1:])
	if len(others) <= maxSentences {
		if advice := r.advice(); advice != "" && len(others) < maxSentences {
			return append(slices.Clone(r.Answer), advice)
		}
		return r.Answer
	}
	slices.SortStableFunc(others, func(a, b Scenario) int {
		return cmp.Or(r.count(b, Worse)-r.count(a, Worse), r.count(b, Better)-r.count(a, Better))
	})
	shown, rest := others[:maxSentences-1], others[maxSentences-1:]
	worse := slices.DeleteFunc(slices.Clone(rest), func(s Scenario) bool { return r.count(s, Worse) == 0 })
	return append(mapSlice(shown, r.answer),
		fmt.Sprintf("Of the other %d scenarios, %d had a verdict of worse; the tables have each one.", len(rest), len(worse)))
}

func (r *Result) count(s Scenario, v Verdict) int {
	return len(slices.DeleteFunc(r.differencesOf(s), func(d Difference) bool { return d.Verdict != v }))
}

// advice names the unclear timing that is nearest to a verdict.
func (r *Result) advice() string {
	open := slices.DeleteFunc(slices.Clone(r.Differences), func(d Difference) bool {
		return !d.open() || !slices.Contains(r.rules.required(), d.Metric) || d.MoreTurns+d.MoreRepeats == 0
	})
	if len(open) == 0 {
		return ""
	}
	d := slices.MinFunc(open, func(a, b Difference) int { return cmp.Or(a.MoreTurns-b.MoreTurns, a.MoreRepeats-b.MoreRepeats) })
	return fmt.Sprintf("The change in %s with %s (%s) may be chance; about %s of each scenario should settle it.",
		d.figureName(), label(d.Scenario), d.formatChange(d.Change), d.need())
}

// answer says in a sentence how s stands against the first scenario. It leaves what is unclear to the tables.
func (r *Result) answer(s Scenario) string {
	all, unjudged := r.differencesOf(s), r.unjudgedOf(s)
	var parts []string
	for _, v := range []Verdict{Worse, Better} {
		if changes := changesWith(v, all); changes != "" {
			if load := r.loadBehind(v, s); load != "" {
				changes += ", but served " + load
			}
			parts = append(parts, string(v)+" in "+changes)
		}
	}
	same := slices.DeleteFunc(slices.Clone(all), func(d Difference) bool { return d.Verdict != Same || d.Metric == failureRate })
	if parts == nil && len(same) > 0 {
		parts = append(parts, "the same in "+shortList(mapSlice(same, Difference.figureName)))
		if slices.ContainsFunc(all, func(d Difference) bool { return d.open() && d.Metric != failureRate }) {
			parts[0] += ", and otherwise unclear"
		}
	}
	opening := "Against "
	if r.Scenarios[0].predicted() || s.predicted() {
		opening = "By prediction, against "
	}
	opening += r.Scenarios[0].label() + ", " + s.label()
	switch {
	case len(unjudged) > 0:
		parts = append(parts, notComparable(unjudged)...)
	case slices.ContainsFunc(all, func(d Difference) bool { return d.Reason == failsMore }):
		parts = append(parts, "quicker in places, but not called better, since more of its turns failed")
	case parts == nil:
		return opening + " shows no clear difference, which does not make them the same."
	}
	return opening + " is " + strings.Join(parts, "; ") + "."
}

// changesWith lists the first figure of each metric that has the verdict.
func changesWith(v Verdict, all []Difference) string {
	var metrics, changes []string
	for _, d := range all {
		if d.Verdict == v && !slices.Contains(metrics, d.Metric) {
			metrics, changes = append(metrics, d.Metric), append(changes, d.figureName()+" ("+d.formatChange(d.Change)+")")
		}
	}
	return list(changes)
}

// loadBehind words the load of s against the first scenario's, if it may explain the verdict: less for better, or more for worse.
func (r *Result) loadBehind(v Verdict, s Scenario) string {
	base, own := r.Scenarios[0].TurnsPerSecond, s.TurnsPerSecond
	switch {
	case base == nil || own == nil || *base == 0:
	case v == Better && *base > *own*(1+loadTolerance):
		return "only " + display.Share(new(*own / *base)) + " of the load"
	case v == Worse && *own > *base*(1+loadTolerance):
		return display.Number(*own / *base, 1) + " times the load"
	}
	return ""
}

// notComparable has a clause for each reason.
func notComparable(all []Unjudged) []string {
	return mapSlice(unique(mapSlice(all, func(u Unjudged) string { return u.Reason })), func(reason string) string {
		var names []string
		for _, u := range all {
			if u.Reason == reason {
				names = append(names, u.name())
			}
		}
		if slices.Equal(names, mapSlice(timings, nameInSentence)) {
			names = []string{"timings"}
		}
		return "not comparable in " + list(names) + ", since " + explanations[reason]
	})
}
