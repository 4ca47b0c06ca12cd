package render

import (
	"slices"

	"example.com/parley/internal/page"
	"example.com/parley/report"
)

func cacheSection(s *report.Summary) *page.Section {
	if !slices.ContainsFunc(s.Turns, func(t report.Turn) bool { return t.Count > 0 }) {
		return nil
	}
	section := &page.Section{Title: "Prefix cache", Text: "Reusable tokens are those that a perfect cache could have served."}
	if !slices.ContainsFunc(s.Turns, func(t report.Turn) bool { return t.CachedShare != nil }) {
		section.Text = "The server reported no cached tokens, so its hits are unknown. " + section.Text
	}
	section.Charts = []page.Chart{cacheByTurn(s)}
	return section
}

func cacheByTurn(s *report.Summary) page.Chart {
	c, turns, places := turnChart(s)
	c.Title, c.Y = "Cached and reusable tokens by turn", page.Axis{Label: "Share of the prompt", Unit: "%", Reach: 100}
	cached, reusable := page.Series{Name: "Cached"}, page.Series{Name: "Reusable"}
	if c.X.Categories != nil {
		cached.Style, reusable.Style = page.Bars, page.Bars
	}
	for i, t := range turns {
		cached.Points = append(cached.Points, page.Point{X: places[i], Y: 100 * floatOrNaN(t.CachedShare), Note: turnNote(t)})
		reusable.Points = append(reusable.Points, page.Point{X: places[i], Y: 100 * floatOrNaN(t.ReusableShare), Note: turnNote(t)})
	}
	c.Series = []page.Series{cached, reusable}
	return c
}
