package html

import (
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

func cacheSection(s *report.Summary) *page.Section {
	if !slices.ContainsFunc(s.Turns, func(t report.Turn) bool { return t.Count > 0 }) {
		return nil
	}
	section := page.Section{Title: "Prefix cache", Text: "Reusable tokens are those that a perfect cache could have served."}
	if !slices.ContainsFunc(s.Turns, func(t report.Turn) bool { return t.CachedShare != nil }) {
		section.Text = "The server reported no cached tokens, so its hits are unknown. " + section.Text
	}
	section.Charts = []page.Chart{cacheByTurn(s)}
	switch {
	case s.Cache == nil:
		section.Text += " No later turn had any."
	case s.Cache.HitShare != nil:
		section.Charts = append(section.Charts, byIdleGap(s.Cache, "Cache hits against idle gap",
			page.Axis{Label: "Reusable tokens that were cached", Unit: "%", Reach: 100},
			func(h report.Hits) float64 { return 100 * floatOrNaN(h.HitShare) }))
	case s.Run.Streaming:
		section.Charts = append(section.Charts, byIdleGap(s.Cache, "TTFT against idle gap",
			page.Axis{Label: "TTFT p50", Unit: "ms"}, func(h report.Hits) float64 { return floatOrNaN(h.TTFTP50) }))
	}
	return withTables(section, view.PerIdleGap(s))
}

func byIdleGap(cache *report.Cache, title string, y page.Axis, of func(report.Hits) float64) page.Chart {
	c, bars := page.Chart{Title: title, X: page.Axis{Label: "Idle before the turn"}, Y: y}, page.Series{Style: page.Bars}
	for i, gap := range cache.ByIdle {
		c.X.Categories = append(c.X.Categories, view.IdleName(gap))
		bars.Points = append(bars.Points, page.Point{X: float64(i), Y: of(gap.Hits), Note: "From " + display.Count(gap.Count, "turn")})
	}
	c.Series = []page.Series{bars}
	return c
}

func cacheByTurn(s *report.Summary) page.Chart {
	c, turns, positions := turnChart(s)
	c.Title, c.Y = "Cached and reusable tokens by turn", page.Axis{Label: "Share of the prompt", Unit: "%", Reach: 100}
	cached, reusable := page.Series{Name: "Cached"}, page.Series{Name: "Reusable"}
	if c.X.Categories != nil {
		cached.Style, reusable.Style = page.Bars, page.Bars
	}
	for i, t := range turns {
		cached.Points = append(cached.Points, page.Point{X: positions[i], Y: 100 * floatOrNaN(t.CachedShare), Note: turnNote(t)})
		reusable.Points = append(reusable.Points, page.Point{X: positions[i], Y: 100 * floatOrNaN(t.ReusableShare), Note: turnNote(t)})
	}
	c.Series = []page.Series{cached, reusable}
	return c
}
