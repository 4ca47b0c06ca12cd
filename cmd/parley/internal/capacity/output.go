package capacity

import (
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
	return fmt.Sprintf("Goal: %s of turns with %s", percent(r.Attainment), strings.Join(limits, " and "))
}

func (r *Result) sortedSteps() []Step {
	return slices.SortedFunc(slices.Values(r.Steps), func(a, b Step) int { return a.Sessions - b.Sessions })
}

// table has a row for each step, with the tails of at most so many limits, among them the one that broke first.
func (r *Result) table(limits int) [][]string {
	var shown []int
	for i, l := range r.Limits {
		if i < limits {
			shown = append(shown, i)
		} else if r.BrokeFirst != nil && *r.BrokeFirst == l.Metric {
			shown[limits-1] = i
		}
	}
	header := []string{"Sessions", "Turns", "Failed", "Turns/s"}
	for _, i := range shown {
		header = append(header, tailName(r.Limits[i]))
	}
	rows := [][]string{append(header, "Good", "Verdict")}
	for _, s := range r.sortedSteps() {
		row := []string{formatInt(s.Sessions), formatInt(s.Turns), formatInt(s.Failed), display.Optional(s.TurnsPerS, 1)}
		for _, i := range shown {
			row = append(row, display.Optional(s.Limits[i].Tail, 1))
		}
		rows = append(rows, append(row, s.share(), s.Verdict))
	}
	return rows
}

func formatInt(n int) string { return display.Number(float64(n), 0) }

// Terminal writes the curve and the answer for people.
func (r *Result) Terminal(w io.Writer) error {
	const limitsThatFit, barWidth = 2, 20
	table := display.Table(r.table(limitsThatFit))
	table[0] = append(table[0], fmt.Sprintf("%-*s100%%", barWidth-len("100%"), "0%"))
	for i, s := range r.sortedSteps() {
		full := 0
		if s.Turns > 0 {
			full = barWidth * s.Good / s.Turns
		}
		table[i+1] = append(table[i+1], strings.Repeat("█", full)+strings.Repeat("·", barWidth-full))
	}
	text := display.Wrap(r.goal()) + "\n" + table.String() + "\n" + display.Wrap(r.Answer) + "\n"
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
	p := &page.Page{Title: "Capacity", Subtitle: r.goal(), Findings: []string{r.Answer}, Sections: []page.Section{
		{Title: "The curve", Charts: charts},
		{Title: "Steps", Tables: []page.Table{r.table(len(r.Limits))}, Note: "Times are in milliseconds. Each step has a run folder beside this page."},
	}}
	for _, f := range r.Findings {
		p.Findings = append(p.Findings, f.Message)
	}
	return p
}

// chart draws a value of each finished step, times scale, against its sessions.
func (r *Result) chart(title string, y page.Axis, scale float64, value func(Step) *float64) page.Chart {
	series := page.Series{Name: y.Label}
	for _, s := range r.sortedSteps() {
		point := page.Point{X: float64(s.Sessions), Y: math.NaN(), Note: s.Verdict}
		if v := value(s); v != nil {
			point.Y = *v * scale
		}
		if s.conclusive() {
			series.Points = append(series.Points, point)
		}
	}
	chart := page.Chart{Title: title, X: page.Axis{Label: "Sessions at once", Whole: true}, Y: y, Series: []page.Series{series}}
	if r.held != nil {
		chart.Rules = []page.Rule{{Label: "Most that held", Value: float64(r.held.Sessions), Vertical: true}}
	}
	return chart
}
