// Package terminal writes the report of a run as plain text, as the parley command prints it.
package terminal

import (
	"fmt"
	"io"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

// Write writes the report, 100 columns wide.
func Write(w io.Writer, s *report.Summary) error {
	blocks := []string{heading(s)}
	rough := false
	for _, t := range []display.Table{view.Statistics(s), view.PerTurn(s), view.PerSubAgentTurn(s), view.PerURL(s), view.PerModel(s)} {
		if len(t) > 1 {
			blocks = append(blocks, t.String())
			rough = rough || t.HasRoughMark()
		}
	}
	if rough {
		blocks[len(blocks)-1] += display.RoughNote + "\n"
	}
	if note := view.TaskNote(s); note != "" {
		blocks = append(blocks, display.Wrap(note))
	}
	if t := view.PerIdleGap(s); t != nil {
		blocks = append(blocks, t.String())
	}
	if len(s.Servers) > 0 {
		blocks = append(blocks, serverLines(s.Servers))
	}
	if s.Goodput != nil {
		blocks = append(blocks, display.Join(view.GoodputParts(s.Goodput), " · "))
	}
	if text := notes(s); text != "" {
		blocks = append(blocks, text)
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func notes(s *report.Summary) (text string) {
	for _, note := range view.EndingNotes(s) {
		text += display.Paragraph(note)
	}
	for _, f := range s.Findings {
		text += display.Paragraph(f.Message)
	}
	return text
}

// heading says in one line what ran, and how it ended.
func heading(s *report.Summary) string {
	return display.Join(append([]string{display.Plain(view.Target(s))}, view.HeadingParts(s)...), " · ")
}

// serverLines gives a line to each server whose metrics were sampled.
func serverLines(loads []report.ServerLoad) (text string) {
	for _, load := range loads {
		var parts []string
		count := func(name string, g report.Gauge) {
			if g.Count > 0 {
				parts = append(parts, fmt.Sprintf("%s %s, %s", name, display.Number(g.Avg, 1), display.Number(g.Max, 0)))
			}
		}
		count("queued", load.Queued)
		count("running", load.Running)
		if kv := load.KVUse; kv.Count > 0 {
			parts = append(parts, fmt.Sprintf("KV use %s, %s", display.Share(&kv.Avg), display.Share(&kv.Max)))
		}
		name := "Server"
		if len(loads) > 1 {
			name = display.Plain(view.ServerName(load))
		}
		text += display.Join([]string{name + " (avg, max of " + display.Count(load.Samples, "sample") + "):", strings.Join(parts, " · ")}, " ")
	}
	return text
}
