package compare

import (
	"fmt"
	"slices"

	"example.com/parley/internal/display"
)

// These keep summary.md short enough for a pull request.
const (
	maxMarkdownRows     = 24
	maxMarkdownWarnings = 8
	maxWarningLength    = 500
)

// markdown is the content of summary.md.
func (r *Result) markdown() string {
	text := "## Parley comparison\n\n" + display.Markdown(r.opening()) + "\n\n"
	for _, sentence := range r.headline() {
		text += "**" + display.Markdown(sentence) + "**\n\n"
	}
	if r.rules.Gate {
		if err := r.Gate(); err != nil {
			text += "**" + display.Markdown(fmt.Sprintf("Gate failed: %v.", err)) + "**\n\n"
		} else {
			text += "No verdict is worse, so `--fail-if-worse` passes.\n\n"
		}
	}
	shown := slices.Clone(r.Differences)
	if len(shown) > maxMarkdownRows {
		order := []Verdict{Worse, Better, Same, Unclear}
		slices.SortStableFunc(shown, func(a, b Difference) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
		shown = shown[:maxMarkdownRows]
	}
	t := display.Table{{"Scenario", "Figure", "Baseline (" + display.Elide(r.Scenarios[0].label(), 40) + ")", "Value", "Change", "95% interval", "Verdict"}}
	for _, d := range shown {
		t = append(t, []string{
			display.Elide(label(d.Scenario), 40), capital(d.figureName()), r.formatValue(d, d.Baseline), r.formatValue(d, d.Value),
			d.formatChange(d.Change), d.formatInterval(), r.verdictCell(d),
		})
	}
	text += t.Markdown()
	if left := len(r.Differences) - len(shown); left > 0 {
		text += fmt.Sprintf("\nThe worse figures come first, and compare.html has %d more.\n", left)
	}
	warnings := mapSlice(r.warnings(), func(w string) string { return display.Elide(w, maxWarningLength) })
	if left := len(warnings) - maxMarkdownWarnings; left > 0 {
		warnings = append(warnings[:maxMarkdownWarnings], fmt.Sprintf("compare.html has %d more.", left))
	}
	if len(warnings) > 0 {
		text += "\n### Warnings\n\n" + display.MarkdownList(warnings)
	}
	return text
}

func (r *Result) formatValue(d Difference, v float64) string {
	if d.Metric == failureRate {
		return display.Number(100*v, 1) + "%"
	}
	if slices.ContainsFunc(r.Scenarios, Scenario.uncertain) {
		return display.Approximate(v) + " ms"
	}
	return display.Number(v, 2) + " ms"
}
