package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/atomicfile"
	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
)

func tailName(l report.Limit) string {
	if l.Lower() {
		return study.ShortNames[l.Metric] + " p5"
	}
	return study.ShortNames[l.Metric] + " p95"
}

func (r *Result) goal() string {
	var limits []string
	for _, l := range r.Limits {
		limits = append(limits, limitText(l))
	}
	goal := fmt.Sprintf("Goal: %s of turns with %s", percent(r.Attainment), strings.Join(limits, " and "))
	if r.FleetAnswer != nil {
		goal += ", for " + r.Target.name(r.Target.load())
	}
	return goal
}

func sorted(steps []Step) []Step {
	return slices.SortedFunc(slices.Values(steps), func(a, b Step) int { return cmp.Compare(a.value(a.varied), b.value(b.varied)) })
}

// table has a row for each step, with the tails of at most so many limits, among them the one that broke first.
func (r *Result) table(steps []Step, limits int) [][]string {
	var shown []int
	for i, l := range r.Limits {
		if i < limits {
			shown = append(shown, i)
		} else if r.BrokeFirst != nil && *r.BrokeFirst == l.Metric {
			shown[limits-1] = i
		}
	}
	header := []string{quantities[steps[0].varied].column, "Turns", "Failed", "Turns/s"}
	for _, i := range shown {
		header = append(header, tailName(r.Limits[i]))
	}
	rows := [][]string{append(header, "Good", "Verdict")}
	for _, s := range sorted(steps) {
		row := []string{s.figure(s.varied), formatInt(s.Turns), formatInt(s.Failed), display.Optional(s.TurnsPerS, 1)}
		for _, i := range shown {
			if tail := s.Limits[i].Tail; tail != nil && s.uncertain {
				row = append(row, display.Approximate(*tail))
			} else {
				row = append(row, display.Optional(tail, 1))
			}
		}
		rows = append(rows, append(row, s.share(), s.Verdict))
	}
	return rows
}

func formatInt(n int) string { return display.Number(float64(n), 0) }

// curve is the table of some steps for the terminal, with a bar for the good turns of each.
func (r *Result) curve(steps []Step) string {
	const limitsThatFit, barWidth = 2, 20
	table := display.Table(r.table(steps, limitsThatFit))
	table[0] = append(table[0], fmt.Sprintf("%-*s100%%", barWidth-len("100%"), "0%"))
	for i, s := range sorted(steps) {
		full := 0
		if s.Turns > 0 {
			full = barWidth * s.Good / s.Turns
		}
		table[i+1] = append(table[i+1], strings.Repeat("█", full)+strings.Repeat("·", barWidth-full))
	}
	return table.String() + "\n"
}

// Terminal writes the curve and the answer for people.
func (r *Result) Terminal(w io.Writer) error {
	text := display.Wrap(r.goal()) + "\n" + r.curve(r.Steps)
	if steps := r.headroomSteps(); len(steps) > 0 {
		text += r.headroomTitle() + "\n" + r.curve(steps)
	}
	text += display.Wrap(r.Answer) + "\n"
	for _, f := range r.Findings {
		text += display.Paragraph(f.Message)
	}
	_, err := fmt.Fprintf(w, "%s\n\nReport: %s\n", strings.TrimRight(text, "\n"), filepath.Join(r.Dir, runfolder.PageFile))
	return err
}

// save writes the result beside its runs.
func (r *Result) save() error {
	return errors.Join(
		atomicfile.Stream(filepath.Join(r.Dir, runfolder.PageFile), r.page().Write),
		atomicfile.Stream(filepath.Join(r.Dir, runfolder.MarkdownFile), r.markdown),
		render.SaveJSON(filepath.Join(r.Dir, "capacity.json"), r))
}

func (r *Result) page() *page.Page {
	good := r.chart("Turns that met every limit", page.Axis{Label: "Good turns", Unit: "%", Reach: 100}, 100,
		func(s Step) *float64 { return s.Attainment })
	good.Rules = append(good.Rules, page.Rule{Label: "Goal", Value: 100 * r.Attainment})
	charts := []page.Chart{good, r.chart("Throughput", page.Axis{Label: "Turns a second"}, 1, func(s Step) *float64 { return s.TurnsPerS })}
	for i, l := range r.Limits {
		metric := report.Definition(l.Metric)
		chart := r.chart(metric.Label, page.Axis{Label: tailName(l), Unit: metric.Unit}, 1, func(s Step) *float64 { return s.Limits[i].Tail })
		chart.Rules = append(chart.Rules, page.Rule{Label: "Limit", Value: l.Value})
		charts = append(charts, chart)
	}
	p := &page.Page{Title: "Capacity", Subtitle: r.goal(), Answer: []string{r.Answer}, Sections: []page.Section{
		{Title: "The curve", Charts: charts},
		{Title: "Steps", Tables: []page.Table{r.table(r.Steps, len(r.Limits))}, Note: "Times are in milliseconds. Each step has a run folder beside this page."},
	}}
	if r.Predicted {
		p.Title = "Predicted capacity"
	}
	if steps := r.headroomSteps(); len(steps) > 0 {
		p.Sections = append(p.Sections, page.Section{Title: r.headroomTitle(), Tables: []page.Table{r.table(steps, len(r.Limits))}})
	}
	for _, f := range r.Findings {
		p.Findings = append(p.Findings, f.Message)
	}
	return p
}

// chart draws a value of each finished step, times scale, against the quantity that was searched.
func (r *Result) chart(title string, y page.Axis, scale float64, value func(Step) *float64) page.Chart {
	series := page.Series{Name: y.Label}
	for _, s := range sorted(r.Steps) {
		point := page.Point{X: s.value(r.find), Y: math.NaN(), Note: s.Verdict}
		if v := value(s); v != nil {
			point.Y = *v * scale
		}
		if s.conclusive() {
			series.Points = append(series.Points, point)
		}
	}
	chart := page.Chart{Title: title, X: page.Axis{Label: quantities[r.find].axis, Whole: r.find != Rate}, Y: y, Series: []page.Series{series}}
	if r.held != nil {
		label := strings.ToUpper(r.best()[:1]) + r.best()[1:] + " that held"
		chart.Rules = []page.Rule{{Label: label, Value: r.held.value(r.find), Vertical: true}}
	}
	return chart
}
