package genaiperf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// maxExportedSessions bounds the JSON file at some 30 MB.
const maxExportedSessions = 10_000

// jsonMetrics are the metrics of GenAI-Perf's JSON file, in its order.
var jsonMetrics = []string{
	report.RequestThroughput, report.RequestLatency, report.RequestGoodput, report.RequestCount,
	report.TimeToFirstToken, report.TimeToSecondToken, report.InterTokenLatency, report.OutputTokenThroughput,
	report.ThroughputPerUser, report.OutputSequenceLength, report.InputSequenceLength,
}

// exportsSessions is false for a run of plain requests, where GenAI-Perf writes no sessions.
func exportsSessions(s *report.Summary) bool {
	return s.Counts.Planned > s.Sessions || s.SubAgents > 0 || asksForSessions(s.Run)
}

// ExportNote says what GenAI-Perf's JSON file leaves out of this run, or is empty.
func ExportNote(s *report.Summary) string {
	if s.Sessions <= maxExportedSessions || !exportsSessions(s) {
		return ""
	}
	return fmt.Sprintf(`With over %s, GenAI-Perf's JSON file has no "sessions"; see turns.jsonl.`, display.Count(maxExportedSessions, "session"))
}

// WriteJSON writes GenAI-Perf's JSON result file.
func WriteJSON(w io.Writer, s *report.Summary) error {
	var config bytes.Buffer
	if err := json.Indent(&config, inputConfig(s.Run), "  ", "  "); err != nil {
		return err
	}
	out := &objectWriter{w: w}
	out.open()
	out.metrics(s.Metrics, s.Run.Streaming)
	out.key("input_config").raw(config.String())
	if s.Run.Predicted != nil {
		out.key("predicted").raw("true")
	}
	if note := ExportNote(s); note != "" {
		out.key("sessions_note").text(note)
	} else if exportsSessions(s) {
		if err := out.sessions(s); err != nil {
			return err
		}
	}
	out.close()
	out.raw("\n")
	return out.flush()
}

func (o *objectWriter) sessions(s *report.Summary) error {
	o.key("sessions").open()
	defer o.close()
	names := sessionNames{}
	return s.EachSession(func(id string, metrics report.Metrics) error {
		name := names.unused(id)
		if _, measured := metrics[report.RequestCount]; measured {
			o.key(name).open()
			o.metrics(metrics, s.Run.Streaming)
			o.close()
		}
		return o.flush()
	})
}

// sessionNames holds the names given out, each with the last number that was put behind it.
type sessionNames map[string]int

// unused returns id, and id#2, id#3 and so on when it comes again.
func (n sessionNames) unused(id string) string {
	name := id
	for n[name] > 0 {
		n[id]++
		name = id + "#" + strconv.Itoa(n[id])
	}
	n[name] = 1
	return name
}

func (o *objectWriter) metrics(metrics report.Metrics, streaming bool) {
	for _, key := range jsonMetrics {
		stat, known := metrics[key]
		if key == report.TimeToFirstToken && !streaming {
			stat, known = metrics[report.RequestLatency] // the whole reply is the first chunk, and scripts expect the key
		}
		if !known {
			continue
		}
		o.key(key).open()
		o.key("unit").text(stat.Unit)
		o.key("avg").float(stat.Avg)
		if d := stat.Distribution; d != nil {
			values := [...]float64{d.P1, d.P5, d.P10, d.P25, d.P50, d.P75, d.P90, d.P95, d.P99, d.Min, d.Max, d.Std}
			for i, name := range [...]string{"p1", "p5", "p10", "p25", "p50", "p75", "p90", "p95", "p99", "min", "max", "std"} {
				o.key(name).float(values[i])
			}
		}
		o.close()
	}
}
