package html

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

const (
	maxNamedTurns   = 12
	maxChartedTurns = 100
)

// waitMetric is what a user waits for: the first token, or without streaming the whole reply.
func waitMetric(s *report.Summary) (key, name string) {
	if s.Run.Streaming {
		return report.TimeToFirstToken, "TTFT"
	}
	return report.RequestLatency, "Latency"
}

func turnSection(s *report.Summary, d *detail) *page.Section {
	if len(s.Turns)+len(s.SubAgentTurns) == 0 {
		return nil
	}
	section := page.Section{Title: "Turn by turn", Note: "Prompt is the mean number of tokens. Cached and Reusable are shares of it. Times are in ms."}
	if !s.Run.Streaming {
		section.Text = "Replies were not streamed, so there is no time to first token."
	}
	if d.slowReplies.offered > 0 {
		section.Charts = []page.Chart{percentilesByTurn(s), waitAgainstPrompt(s, d)}
	}
	return withTables(section, view.PerTurn(s), view.PerSubAgentTurn(s))
}

// turnChart is an empty chart over turns, pooled if they are many, and each one's place on its axis.
func turnChart(s *report.Summary) (c page.Chart, turns []report.Turn, positions []float64) {
	c.X, turns = page.Axis{Label: "Turn", Ordinal: true}, s.Turns
	if len(turns) > maxChartedTurns || slices.ContainsFunc(turns, func(t report.Turn) bool { return t.LastTurn != 0 }) {
		c.X, turns = page.Axis{Label: "First turn of range", Log: true}, s.Ranges
		c.Note = "Deep turns are pooled in ranges."
	}
	if s.SubAgents > 0 {
		c.X.Label += ", of root sessions"
	}
	for i, t := range turns {
		if len(s.Turns) <= maxNamedTurns && !c.X.Log {
			c.X.Categories, positions = append(c.X.Categories, display.Integer(t.Turn)), append(positions, float64(i))
		} else {
			positions = append(positions, float64(t.Turn))
		}
	}
	return c, turns, positions
}

func turnNote(t report.Turn) string {
	if t.LastTurn != 0 {
		return display.Count(t.Count, "ok turn") + " in " + strings.TrimSpace(display.TurnName(t.Turn, t.LastTurn))
	}
	return display.Count(t.Count, "ok turn")
}

func percentilesByTurn(s *report.Summary) page.Chart {
	key, name := waitMetric(s)
	c, turns, positions := turnChart(s)
	c.Title, c.Y = name+" percentiles by turn", page.Axis{Label: name, Unit: "ms"}
	c.Series = []page.Series{{Name: "p50"}, {Name: "p90"}, {Name: "p99"}}
	for i, t := range turns {
		values := slices.Repeat([]float64{math.NaN()}, len(c.Series))
		if d := t.Metrics[key].Distribution; d != nil {
			values = []float64{d.P50, d.P90, d.P99}
		}
		for j, v := range values {
			c.Series[j].Points = append(c.Series[j].Points, page.Point{X: positions[i], Y: v, Note: turnNote(t)})
		}
	}
	return c
}

func waitAgainstPrompt(s *report.Summary, d *detail) page.Chart {
	_, name := waitMetric(s)
	c := page.Chart{
		Title: name + " against prompt length",
		X:     page.Axis{Label: "Prompt with history", Unit: "tokens", Whole: true}, Y: page.Axis{Label: name, Unit: "ms"},
	}
	for _, group := range []string{"Half or more cached", "Under half cached", "First turns", "Later turns"} {
		c.Series = append(c.Series, page.Series{Name: group, Style: page.Points})
	}
	for _, t := range d.scatter.items {
		point := page.Point{X: t.prompt, Y: t.latency, Note: fmt.Sprintf("Session %s, turn %d", t.session, t.turn)}
		if s.Run.Streaming {
			point.Y = t.ttft
		}
		group := &c.Series[t.group()]
		group.Points = append(group.Points, point)
	}
	c.Series = slices.DeleteFunc(c.Series, func(s page.Series) bool { return len(s.Points) == 0 })
	if d.scatter.dropped() {
		c.Note = fmt.Sprintf("A random sample: %s of %s.", display.Integer(maxScatterPoints), display.Count(d.scatter.offered, "turn"))
	}
	return c
}

// group is the turn's series in waitAgainstPrompt: by cache hit where the server tells, and else by depth.
func (t shownTurn) group() int {
	switch {
	case t.cached >= t.prompt/2:
		return 0
	case !math.IsNaN(t.cached):
		return 1
	case t.turn == 1:
		return 2
	}
	return 3
}

func slowestSection(title string, turns []shownTurn, rounded bool) *page.Section {
	if len(turns) == 0 {
		return nil
	}
	cell := func(v float64, decimals int) string {
		if math.IsNaN(v) {
			return display.Unknown
		}
		return display.Number(v, decimals)
	}
	timing := func(ms float64) string {
		if rounded && !math.IsNaN(ms) {
			return display.Approximate(ms)
		}
		return cell(ms, 1)
	}
	table := display.Table{{"Session", "Turn", "TTFT (ms)", "Latency (ms)", "Prompt", "Cached", "Output", "Idle (s)", "Sent (UTC)", "Response id"}}
	for _, t := range turns {
		table = append(table, []string{
			t.session, display.Integer(t.turn), timing(t.ttft), timing(t.latency), cell(t.prompt, 0), cell(t.cached, 0),
			cell(t.outputTokens, 0), cell(t.idleMS/1000, 1), t.sentAt, t.responseID,
		})
	}
	const note = "Among ok turns, without warm-up. Prompt, Cached and Output are tokens. Idle is the gap before the turn."
	return withTables(page.Section{Title: title, Note: note}, table)
}
