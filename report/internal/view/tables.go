package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// Statistics is the table of the headline metrics.
func Statistics(s *report.Summary) display.Table {
	backlog := hasFinding(s, "backlog")
	t := display.Table{{"Statistic", "avg", "min", "max", "p99", "p90", "p75", "p50"}}
	for _, m := range report.Definitions() {
		stat, has := s.Metrics[m.Key]
		wanted := m.Headline || backlog && m.Key == report.UserWait
		if !has || !wanted || m.Streamed && !s.Run.Streaming {
			continue
		}
		rounded := s.Run.Predicted.Uncertain() && m.Unit != "tokens"
		row := []string{m.Label + " (" + m.Unit + ")", number(rounded, stat.Avg, 2)}
		if m.Key == report.RequestCount {
			row = []string{m.Label, display.Fixed(stat.Avg, 0)}
		}
		if d := stat.Distribution; d != nil {
			row = append(row, number(rounded, d.Min, 2), number(rounded, d.Max, 2))
			row = append(row, percentiles(rounded, d, 2, 99, 90, 75, 50)...)
		}
		t = append(t, row)
	}
	return t
}

// PerTurn has a row for each turn of the roots, or for each range of turns.
func PerTurn(s *report.Summary) display.Table {
	if s.SubAgents > 0 {
		return turnTable(s, "Root turn", s.Turns, s.Ranges)
	}
	return turnTable(s, "Turn", s.Turns, s.Ranges)
}

// PerSubAgentTurn is PerTurn for sub-agents.
func PerSubAgentTurn(s *report.Summary) display.Table {
	return turnTable(s, "Child turn", s.SubAgentTurns, s.SubAgentRanges)
}

func turnTable(s *report.Summary, title string, turns, ranges []report.Turn) display.Table {
	const goodColumn = 3
	header := []string{title, "Ok", "Failed", "In flight", "Prompt", "Cached", "Reusable"}
	if s.Goodput != nil {
		header = slices.Insert(header, goodColumn, "Good")
	}
	latencyPercents := []int{50, 90}
	if s.Run.Streaming {
		header = append(header, "TTFT p50", "p90", "p99", "Latency p50", "p90")
	} else {
		header = append(header, "Latency p50", "p90", "p99")
		latencyPercents = append(latencyPercents, 99)
	}
	if ranges != nil {
		turns = ranges
	}
	t, rounded := display.Table{header}, s.Run.Predicted.Uncertain()
	for _, turn := range turns {
		row := []string{
			display.TurnName(turn.Turn, turn.LastTurn), display.Integer(turn.Count), display.Integer(turn.Failed), display.Optional(turn.InFlight, 1),
			display.Optional(turn.PromptTokens, 0), display.Share(turn.CachedShare), display.Share(turn.ReusableShare),
		}
		if s.Goodput != nil {
			g := cmp.Or(turn.Goodput, &report.Goodput{})
			row = slices.Insert(row, goodColumn, display.Attainment(g.Good, g.Judged, 0))
		}
		if s.Run.Streaming {
			row = append(row, percentiles(rounded, turn.Metrics[report.TimeToFirstToken].Distribution, 1, 50, 90, 99)...)
		}
		t = append(t, append(row, percentiles(rounded, turn.Metrics[report.RequestLatency].Distribution, 1, latencyPercents...)...))
	}
	return t
}

// PerURL has a row for each server, unless they are a large predicted fleet.
func PerURL(s *report.Summary) display.Table {
	const maxReplicas = 16
	switch {
	case s.Run.Predicted == nil:
		return breakdown(s, "URL", s.URLs)
	case len(s.URLs) > maxReplicas:
		return breakdown(s, "Replica", nil)
	}
	return breakdown(s, "Replica", s.URLs)
}

// PerModel has a row for each model.
func PerModel(s *report.Summary) display.Table {
	groups := make([]report.URL, len(s.Models))
	for i, m := range s.Models {
		groups[i] = report.URL{URL: m.Model, Sessions: m.Sessions, Counts: m.Counts, CachedShare: m.CachedShare, Metrics: m.Metrics}
	}
	return breakdown(s, "Model", groups)
}

func breakdown(s *report.Summary, title string, groups []report.URL) display.Table {
	const maxNameWidth = 34
	rounded := s.Run.Predicted.Uncertain()
	t := display.Table{{title, "Sessions", "Ok", "Failed", "Cached"}}
	if s.Run.Streaming {
		t[0] = append(t[0], "TTFT p50", "p90")
	}
	t[0] = append(t[0], "Latency p50", "p90")
	for _, u := range groups {
		name := display.Elide(display.Plain(strings.TrimPrefix(u.URL, "http://")), maxNameWidth)
		row := []string{name, display.Integer(u.Sessions), display.Integer(u.Counts.OK), display.Integer(u.Counts.Failed), display.Share(u.CachedShare)}
		if s.Run.Streaming {
			row = append(row, percentiles(rounded, u.Metrics[report.TimeToFirstToken].Distribution, 1, 50, 90)...)
		}
		t = append(t, append(row, percentiles(rounded, u.Metrics[report.RequestLatency].Distribution, 1, 50, 90)...))
	}
	return t
}

// PerIdleGap is empty unless the idle gap seems to matter.
func PerIdleGap(s *report.Summary) display.Table {
	if s.Cache == nil || !hitsDiffer(s.Cache.ByIdle) && !hasFinding(s, "cache_evicted") {
		return nil
	}
	t := display.Table{{"Idle before", "Turns", "Reusable tokens", "Of them cached"}}
	if s.Run.Streaming {
		t[0] = append(t[0], "TTFT p50 (ms)")
	}
	for _, gap := range s.Cache.ByIdle {
		row := []string{IdleName(gap), display.Integer(gap.Count), display.Number(gap.ReusableTokens, 0), display.Share(gap.HitShare), display.Optional(gap.TTFTP50, 1)}
		if gap.TTFTP50 != nil && s.Run.Predicted.Uncertain() {
			row[len(row)-1] = display.Approximate(*gap.TTFTP50)
		}
		t = append(t, row[:len(t[0])])
	}
	return t
}

func hitsDiffer(gaps []report.IdleGap) bool {
	const minTurns, minDifference = 10, 0.15
	lowest, highest := 1.0, 0.0
	for _, gap := range gaps {
		if gap.HitShare != nil && gap.Count >= minTurns {
			lowest, highest = min(lowest, *gap.HitShare), max(highest, *gap.HitShare)
		}
	}
	return highest-lowest >= minDifference
}

// IdleName writes a range of idle time, such as "2-5 s".
func IdleName(gap report.IdleGap) string {
	switch {
	case gap.ToS == nil:
		return fmt.Sprintf("≥ %g s", gap.FromS)
	case gap.FromS == 0:
		return fmt.Sprintf("< %g s", *gap.ToS)
	}
	return fmt.Sprintf("%g-%g s", gap.FromS, *gap.ToS)
}

func hasFinding(s *report.Summary, code string) bool {
	return slices.ContainsFunc(s.Findings, func(f report.Finding) bool { return f.Code == code })
}

func number(rounded bool, v float64, decimals int) string {
	if rounded {
		return display.Approximate(v)
	}
	return display.Number(v, decimals)
}

// percentiles returns a cell for each of percents, which are among 50, 75, 90 and 99. d may be nil.
func percentiles(rounded bool, d *report.Distribution, decimals int, percents ...int) (cells []string) {
	if d == nil {
		return slices.Repeat([]string{display.Unknown}, len(percents))
	}
	values := map[int]float64{50: d.P50, 75: d.P75, 90: d.P90, 99: d.P99}
	for _, percent := range percents {
		if rounded {
			cells = append(cells, display.Approximate(values[percent]))
		} else {
			cells = append(cells, display.Percentile(values[percent], percent, d.Count, decimals))
		}
	}
	return cells
}
