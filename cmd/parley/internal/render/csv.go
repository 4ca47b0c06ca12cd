package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

var csvHeader = []string{
	"scope", "turn", "metric", "unit", "avg", "count", "min", "max", "std",
	"p1", "p5", "p10", "p25", "p50", "p75", "p90", "p95", "p99",
}

// writeCSV writes one line for each scope, turn and metric. Every cell is a number, a range of turns or
// one of Parley's own names, so none can be a formula.
func writeCSV(w io.Writer, s *report.Summary) error {
	lines := append([][]string{csvHeader}, scopeLines("all", s.Metrics, s.Turns)...)
	lines = append(lines, scopeLines("all_sub_agents", nil, s.SubAgentTurns)...)
	if s.Steady != nil {
		lines = append(lines, scopeLines("steady", s.Steady.Metrics, s.Steady.Turns)...)
		lines = append(lines, scopeLines("steady_sub_agents", nil, s.Steady.SubAgentTurns)...)
	}
	if s.Run.Predicted != nil { // on every line, so that it survives a filter
		lines[0] = slices.Concat(csvHeader, []string{"predicted"})
		for i := 1; i < len(lines); i++ {
			lines[i] = append(lines[i], "true")
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func scopeLines(scope string, overall report.Metrics, turns []report.Turn) [][]string {
	lines := metricLines(scope, "", overall)
	for _, t := range turns {
		lines = append(lines, metricLines(scope, strings.TrimSpace(display.TurnName(t.Turn, t.LastTurn)), t.Metrics)...)
	}
	return lines
}

func metricLines(scope, turn string, metrics report.Metrics) (lines [][]string) {
	for _, m := range report.Definitions() {
		stat, ok := metrics[m.Key]
		if !ok {
			continue
		}
		values := []float64{stat.Avg}
		if d := stat.Distribution; d != nil {
			values = append(values, float64(d.Count), d.Min, d.Max, d.Std,
				d.P1, d.P5, d.P10, d.P25, d.P50, d.P75, d.P90, d.P95, d.P99)
		}
		line := make([]string, len(csvHeader))
		named := copy(line, []string{scope, turn, m.Key, m.Unit})
		for i, v := range values {
			line[named+i] = strconv.FormatFloat(v, 'f', -1, 64)
		}
		lines = append(lines, line)
	}
	return lines
}
