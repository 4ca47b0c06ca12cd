package compare

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/parley/internal/display"
)

// Terminal writes the comparison for people, 100 columns wide, with the answer last.
func (r *Result) Terminal(w io.Writer) error {
	_, _, legend := r.labels()
	overall, perTurn := r.overall(), r.perTurn()
	blocks := []string{prose(r.method()...), prose(legend...)}
	blocks = append(blocks, collect(splitColumns(overall), display.Table.String)...)
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return len(s.Turns) > 1 }) {
		blocks = append(blocks, perTurn.String())
	}
	if note := roughNote(overall, perTurn); note != "" {
		blocks[len(blocks)-1] += prose(note)
	}
	for i := 1; i < len(r.Scenarios); i++ {
		blocks = append(blocks, r.verdicts(i).String())
	}
	blocks[len(blocks)-1] += prose(r.rules())
	var findings string
	for _, f := range r.Findings {
		findings += display.Paragraph(f.Message)
	}
	blocks = append(blocks, findings, prose(r.Answer...))
	if r.Page != "" {
		blocks = append(blocks, "Report: "+display.Plain(r.Page)+"\n")
	}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n"))
	return err
}

// prose wraps paragraphs that are no warnings.
func prose(paragraphs ...string) (text string) {
	for _, p := range paragraphs {
		text += strings.TrimPrefix(display.Paragraph(p), "! ")
	}
	return text
}

// splitColumns cuts a table that is wider than the page into several, each with the first column.
func splitColumns(t display.Table) (parts []display.Table) {
	const room = 68 // beside the first column
	widest := 0
	for _, row := range t {
		widest = max(widest, slices.Max(collect(row[1:], utf8.RuneCountInString)))
	}
	step := max(1, room/(widest+2))
	for from := 1; from < len(t[0]); from += step {
		parts = append(parts, collect(t, func(row []string) []string {
			return slices.Concat(row[:1], row[from:min(from+step, len(row))])
		}))
	}
	return parts
}
