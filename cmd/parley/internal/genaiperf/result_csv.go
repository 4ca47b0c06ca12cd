package genaiperf

import (
	"encoding/csv"
	"io"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// csvRow is a metric under GenAI-Perf's label, which scripts match to the letter.
type csvRow struct{ key, label string }

var (
	csvHeader        = []string{"Metric", "avg", "min", "max", "p99", "p95", "p90", "p75", "p50", "p25", "p10", "p5", "p1"}
	csvDistributions = []csvRow{
		{report.TimeToFirstToken, "Time To First Token (ms)"},
		{report.TimeToSecondToken, "Time To Second Token (ms)"},
		{report.RequestLatency, "Request Latency (ms)"},
		{report.InterTokenLatency, "Inter Token Latency (ms)"},
		{report.ThroughputPerUser, "Output Token Throughput Per User (tokens/sec/user)"},
		{report.OutputSequenceLength, "Output Sequence Length (tokens)"},
		{report.InputSequenceLength, "Input Sequence Length (tokens)"},
	}
	csvTotals = []csvRow{
		{report.OutputTokenThroughput, "Output Token Throughput (tokens/sec)"},
		{report.RequestThroughput, "Request Throughput (per sec)"},
		{report.RequestGoodput, "Request Goodput (per sec)"},
		{report.RequestCount, "Request Count (count)"},
	}
)

// WriteCSV writes GenAI-Perf's CSV result file.
func WriteCSV(w io.Writer, s *report.Summary) error {
	lines := [][]string{csvHeader}
	for _, row := range csvDistributions {
		if s.Run.Streaming || !report.Definition(row.key).Streamed {
			lines = append(lines, row.cells(s.Metrics, len(csvHeader)-1))
		}
	}
	lines = append(lines, nil, []string{"Metric", "Value"})
	for _, row := range csvTotals {
		if row.key != report.RequestGoodput || len(s.Run.Goodput) > 0 {
			lines = append(lines, row.cells(s.Metrics, 1))
		}
	}
	if s.Run.Predicted != nil {
		lines = append(lines, []string{"Predicted", "1"}) // Scripts read every value as a number.
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	return out.WriteAll(lines)
}

func (r csvRow) cells(metrics report.Metrics, columns int) []string {
	cells := []string{r.label}
	stat, known := metrics[r.key]
	if !known {
		return append(cells, slices.Repeat([]string{"N/A"}, columns)...)
	}
	values := []float64{stat.Avg}
	if d := stat.Distribution; d != nil {
		values = append(values, d.Min, d.Max, d.P99, d.P95, d.P90, d.P75, d.P50, d.P25, d.P10, d.P5, d.P1)
	}
	for _, v := range values {
		cells = append(cells, display.Fixed(v, 2))
	}
	return cells
}
