package compare

import (
	"fmt"
	"math"
	"os"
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

// Save writes compare.html, summary.md and compare.json into dir, and sets Page.
func (r *Result) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	path := filepath.Join(dir, "compare.html")
	if err := atomicfile.Stream(path, r.page().Write); err != nil {
		return err
	}
	r.Page = path
	if err := atomicfile.Write(filepath.Join(dir, runfolder.MarkdownFile), []byte(r.markdown())); err != nil {
		return err
	}
	return render.SaveJSON(filepath.Join(dir, "compare.json"), r)
}

func (r *Result) page() *page.Page {
	_, _, legend := r.labels()
	overall, perTurn := r.overall(), r.perTurn()
	verdicts := page.Section{Title: "Differences from " + r.Scenarios[0].label(), Note: r.legendOfVerdicts()}
	for i := 1; i < len(r.Scenarios); i++ {
		verdicts.Tables = append(verdicts.Tables, page.Table(r.verdicts(i)))
	}
	folders := mapSlice(r.Scenarios, func(s Scenario) string { return strings.Join(s.Dirs, "\n") })
	return &page.Page{
		Title:    "Comparison of " + display.Count(len(r.Scenarios), "scenario"),
		Subtitle: r.opening(),
		Answer:   r.headline(),
		Findings: r.warnings(),
		Sections: []page.Section{
			{Title: "Side by side", Text: strings.Join(slices.Concat(legend, r.method()), " · "), Charts: r.overallCharts(), Tables: []page.Table{page.Table(overall)}, Note: roughNote(overall)},
			verdicts,
			{Title: "Turn by turn", Charts: r.turnCharts(), Tables: mapSlice(perTurn, func(t display.Table) page.Table { return page.Table(t) }), Note: roughNote(perTurn...)},
			{Title: "Runs", Text: "Each folder has a report of its own.", Code: strings.Join(folders, "\n")},
		},
	}
}

func (r *Result) overallCharts() []page.Chart {
	title, labels, _ := r.labels()
	return mapSlice([]string{report.TimeToFirstToken, report.RequestLatency}, func(key string) page.Chart {
		chart := page.Chart{
			Title: report.Definition(key).Label,
			X:     page.Axis{Label: title, Categories: labels}, Y: page.Axis{Label: study.ShortNames[key], Unit: "ms"},
		}
		for _, percent := range []int{50, 90} {
			bars := page.Series{Name: fmt.Sprintf("p%d", percent), Style: page.Bars}
			for i, s := range r.Scenarios {
				bars.Points = append(bars.Points, page.Point{X: float64(i), Y: reportedPercentile(s.Metrics[key], percent)})
			}
			chart.Series = append(chart.Series, bars)
		}
		return chart
	})
}

func (r *Result) turnCharts() []page.Chart {
	timing := func(key string, percent int) page.Chart {
		name := fmt.Sprintf("%s p%d", study.ShortNames[key], percent)
		return r.byTurn(page.Axis{Label: name, Unit: "ms"}, func(t report.Turn) float64 { return reportedPercentile(t.Metrics[key], percent) })
	}
	cached := r.byTurn(page.Axis{Label: "Prompt tokens cached", Unit: "%", Reach: 100}, func(t report.Turn) float64 {
		if t.CachedShare == nil {
			return math.NaN()
		}
		return *t.CachedShare * 100
	})
	return []page.Chart{
		timing(report.TimeToFirstToken, 50), timing(report.TimeToFirstToken, 90), timing(report.InterTokenLatency, 50), cached,
	}
}

func (r *Result) byTurn(y page.Axis, of func(report.Turn) float64) page.Chart {
	_, labels, _ := r.labels()
	chart := page.Chart{Title: y.Label + " by turn", X: page.Axis{Label: "Turn", Ordinal: true}, Y: y}
	for i, s := range r.Scenarios {
		chart.Series = append(chart.Series, page.Series{Name: labels[i], Points: mapSlice(s.Turns, func(t report.Turn) page.Point {
			point := page.Point{X: float64(t.Turn), Y: of(t), Note: display.Count(t.Count, "turn")}
			if t.LastTurn != 0 {
				point.Note += fmt.Sprintf(", pooled up to turn %d", t.LastTurn)
			}
			return point
		})})
	}
	return chart
}
