package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// maxLabelWidth leaves room for the figures of a turn.
const maxLabelWidth = 16

// labels returns short names for the scenarios: the values of the one flag that varies, or else
// their names, or letters if those are too long, with a legend.
func (r *Result) labels() (title string, labels, legend []string) {
	title, labels = "Scenario", mapSlice(r.Scenarios, func(s Scenario) string { return display.Plain(s.label()) })
	flag, _, _ := strings.Cut(labels[0], "=")
	if !slices.ContainsFunc(labels, func(l string) bool { return !strings.HasPrefix(l, flag+"=") || strings.Count(l, "=") > 1 }) {
		title, labels = display.Elide(flag, 30), mapSlice(labels, func(l string) string { return l[len(flag)+1:] })
	}
	if !slices.ContainsFunc(labels, func(l string) bool { return l == "" || display.Width(l) > maxLabelWidth }) {
		return title, labels, nil
	}
	for i, s := range r.Scenarios {
		if labels[i] = string(rune('A' + i%26)); i >= 26 {
			labels[i] += strconv.Itoa(i / 26)
		}
		legend = append(legend, labels[i]+": "+s.label())
	}
	return "Scenario", labels, legend
}

// overall has a column for each scenario.
func (r *Result) overall() display.Table {
	title, labels, _ := r.labels()
	t := display.Table{append([]string{title}, labels...)}
	row := func(name string, cell func(Scenario) string) {
		if cells := mapSlice(r.Scenarios, cell); slices.ContainsFunc(cells, func(c string) bool { return c != display.Unknown }) {
			t = append(t, append([]string{name}, cells...))
		}
	}
	averageRow := func(name, key string) {
		row(name, func(s Scenario) string {
			return figureCell(s.average(key), 1, s.uncertain() && key != report.OutputSequenceLength)
		})
	}
	row("Turns a second", func(s Scenario) string { return figureCell(s.TurnsPerSecond, 2, s.uncertain()) })
	live := "Live sessions"
	if r.hasSubAgents() {
		live = "Live tasks"
	}
	row(live, func(s Scenario) string { return display.Optional(s.LiveSessions, 1) })
	for _, key := range unique(slices.Concat(timings, r.rules.required(), taskTimings)) {
		if slices.Contains(r.rules.Judge, Figure{key, average}) {
			averageRow(study.ShortNames[key]+" avg (ms)", key)
		}
		for _, percent := range []int{50, 90, 95, 99} {
			if percent == p95.percent && !slices.Contains(r.rules.Judge, Figure{key, p95}) {
				continue
			}
			row(fmt.Sprintf("%s p%d (ms)", study.ShortNames[key], percent), func(s Scenario) string {
				return percentileCell(s.Metrics[key], percent, 2, s.uncertain())
			})
		}
	}
	averageRow("Output tokens a second", report.OutputTokenThroughput)
	averageRow("Output tokens a reply", report.OutputSequenceLength)
	row("Prompt tokens cached", func(s Scenario) string { return display.Share(s.CachedShare) })
	row("Failed turns, whole run", func(s Scenario) string { return fmt.Sprintf("%d of %d", s.Failed, s.Sent) })
	row("Tasks left out, whole run", func(s Scenario) string {
		if s.Tasks == nil {
			return display.Unknown
		}
		return fmt.Sprintf("%d of %d", s.Tasks.LeftOut, s.Tasks.Count+s.Tasks.LeftOut)
	})
	row("Runs", func(s Scenario) string { return strconv.Itoa(len(s.summaries)) })
	return t
}

func (r *Result) hasSubAgents() bool {
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.SubAgentTurns) > 0 })
}

// perTurn has a table for the roots, and one for the sub-agents if there are any.
func (r *Result) perTurn() []display.Table {
	roots := func(s Scenario) []report.Turn { return s.Turns }
	if !r.hasSubAgents() {
		return []display.Table{r.turnTable("Turn", roots)}
	}
	return []display.Table{r.turnTable("Root turn", roots), r.turnTable("Child turn", func(s Scenario) []report.Turn { return s.SubAgentTurns })}
}

// turnTable puts the scenarios' rows for each turn together.
func (r *Result) turnTable(title string, turns func(Scenario) []report.Turn) display.Table {
	type row struct {
		label   string
		rounded bool
		report.Turn
	}
	var rows []row
	_, labels, _ := r.labels()
	for i, s := range r.Scenarios {
		rows = append(rows, mapSlice(turns(s), func(t report.Turn) row { return row{labels[i], s.uncertain(), t} })...)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.Turn.Turn - b.Turn.Turn })
	t := display.Table{{title, "Scenario", "Ok", "Failed", "In flight", "Cached", "TTFT p50", "p90", "ITL p50", "p90", "Latency p50", "p90"}}
	last := ""
	for _, row := range rows {
		name := display.TurnName(row.Turn.Turn, row.Turn.LastTurn)
		cells := []string{
			name, row.label, strconv.Itoa(row.Count), strconv.Itoa(row.Failed),
			display.Optional(row.InFlight, 1), display.Share(row.CachedShare),
		}
		if name == last {
			cells[0] = ""
		}
		for _, key := range timings {
			cells = append(cells, percentileCell(row.Metrics[key], 50, 1, row.rounded), percentileCell(row.Metrics[key], 90, 1, row.rounded))
		}
		t, last = append(t, cells), name
	}
	return t
}

// verdicts holds the differences of the i-th scenario from the first.
func (r *Result) verdicts(i int) display.Table {
	_, labels, _ := r.labels()
	t := display.Table{{labels[i] + " against " + labels[0], "Change", "95% interval", "Verdict"}}
	differences := r.differencesOf(r.Scenarios[i])
	for _, u := range r.unjudgedOf(r.Scenarios[i]) {
		if !slices.ContainsFunc(differences, u.covers) {
			t = append(t, []string{capital(u.name()), display.Unknown, display.Unknown, string(Unclear) + ": " + u.Reason})
		}
	}
	for _, d := range differences {
		t = append(t, []string{capital(d.figureName()), d.formatChange(d.Change), d.formatInterval(), r.verdictCell(d)})
	}
	return t
}

func (d Difference) formatInterval() string {
	if d.Low == nil {
		return display.Unknown
	}
	return d.formatChange(*d.Low) + " to " + d.formatChange(*d.High)
}

func (r *Result) verdictCell(d Difference) string {
	s := r.Scenarios[slices.IndexFunc(r.Scenarios, func(s Scenario) bool { return s.Name == d.Scenario })]
	switch load := r.loadBehind(d.Verdict, s); {
	case d.open():
		return string(Unclear) + ": needs " + d.need()
	case d.Reason != "":
		return string(Unclear) + ": " + d.Reason
	case load != "":
		return string(d.Verdict) + ", at " + load
	}
	return string(d.Verdict)
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// roughNote explains the mark on a percentile, if the tables have one.
func roughNote(tables ...display.Table) string {
	if slices.ContainsFunc(tables, display.Table.HasRoughMark) {
		return "* Rough: fewer than 5 samples of a run lie above this percentile."
	}
	return ""
}

// reportedPercentile returns the p50, p90, p95 or p99 of a metric, or NaN if the metric is absent.
func reportedPercentile(stat report.Stat, percent int) float64 {
	if stat.Distribution == nil {
		return math.NaN()
	}
	return map[int]float64{50: stat.P50, 90: stat.P90, 95: stat.P95, 99: stat.P99}[percent]
}

func percentileCell(stat report.Stat, percent, decimals int, rounded bool) string {
	if stat.Distribution == nil {
		return display.Unknown
	}
	if rounded {
		return display.Approximate(reportedPercentile(stat, percent))
	}
	return display.Percentile(reportedPercentile(stat, percent), percent, stat.Count, decimals)
}

func figureCell(v *float64, decimals int, rounded bool) string {
	if rounded && v != nil {
		return display.Approximate(*v)
	}
	return display.Optional(v, decimals)
}
