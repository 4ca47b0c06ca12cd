package compare

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// Terminal writes the comparison for people, 100 columns wide, with the answer first.
func (r *Result) Terminal(w io.Writer) error {
	_, _, legend := r.labels()
	overall := r.overall()
	var warnings string
	for _, message := range r.warnings() {
		warnings += display.Paragraph(message)
	}
	blocks := []string{prose(r.opening()), prose(r.headline()...), warnings, prose(r.method()...), prose(legend...)}
	blocks = append(blocks, mapSlice(splitColumns(overall), display.Table.String)...)
	perTurn := r.perTurn()
	if len(perTurn) > 1 || slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.Turns) > 1 }) {
		blocks = append(blocks, mapSlice(perTurn, display.Table.String)...)
	}
	if note := roughNote(append(perTurn, overall)...); note != "" {
		blocks[len(blocks)-1] += prose(note)
	}
	for i := 1; i < len(r.Scenarios); i++ {
		blocks = append(blocks, r.verdicts(i).String())
	}
	blocks[len(blocks)-1] += prose(r.legendOfVerdicts())
	if r.Page != "" {
		blocks = append(blocks, "Report: "+display.Plain(r.Page)+"\n")
	}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n"))
	return err
}

// prose wraps each paragraph to the page.
func prose(paragraphs ...string) (text string) {
	for _, p := range paragraphs {
		text += display.Wrap(p)
	}
	return text
}

// splitColumns cuts a table that is wider than the page into several, each with the first column.
func splitColumns(t display.Table) (parts []display.Table) {
	const room = 68 // beside the first column
	widest := 0
	for _, row := range t {
		widest = max(widest, slices.Max(mapSlice(row[1:], display.Width)))
	}
	step := max(1, room/(widest+2))
	for from := 1; from < len(t[0]); from += step {
		parts = append(parts, mapSlice(t, func(row []string) []string {
			return slices.Concat(row[:1], row[from:min(from+step, len(row))])
		}))
	}
	return parts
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
		text = fmt.Sprintf("Whole-run figures, since not every run has %d steady turns; more sessions would give them.", minSteadyTurns)
	}
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.summaries) > 1 }) {
		text += " Each is the mean over a scenario's runs."
	}
	var paragraphs []string
	if !slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return !s.predicted() }) {
		paragraphs = append(paragraphs, "Prediction: no server was measured, and the intervals leave out the profile's own error.")
	} else if names := r.namesWhere(Scenario.predicted); names != "" {
		paragraphs = append(paragraphs, "Prediction: no server was measured for "+names+".")
	}
	if r.Experiment != "" {
		paragraphs = append(paragraphs, experiments[r.Experiment])
	}
	return append(paragraphs, text)
}

func (r *Result) warnings() []string {
	return mapSlice(r.Findings, func(f report.Finding) string { return f.Message })
}

func (r *Result) legendOfVerdicts() string {
	text := ""
	if slices.ContainsFunc(r.Differences, func(d Difference) bool { return d.Paired }) {
		text = "Turns were compared in pairs where both scenarios measured the same ones. "
	}
	return text + fmt.Sprintf("The intervals hold together at 95%%. Better or worse needs one without 0 and a change beyond %.4g%%; "+
		"same, one within ±%.4[1]g%%. Failure rates differ in percentage points (pt). "+
		"What an unclear verdict needs is a rough estimate, for each scenario.", r.MinChange*100)
}

func (d Difference) figureName() string {
	if d.Metric == failureRate {
		return "failure rate"
	}
	return nameInSentence(d.Metric) + " " + d.Statistic
}

func nameInSentence(metric string) string {
	return strings.NewReplacer("Latency", "latency", "Task", "task", "Pause", "longest pause", "Wait", "user wait").Replace(study.ShortNames[metric])
}

// formatChange writes a change, or an end of its interval.
func (d Difference) formatChange(fraction float64) string {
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
