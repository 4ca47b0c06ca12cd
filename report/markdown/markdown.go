// Package markdown writes the report of a run as GitHub's Markdown, short enough for a pull request.
package markdown

import (
	"io"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

// maxNoteWidth keeps a long message of a server from filling the page.
const maxNoteWidth = 800

// Write writes what ran, the verdict unless it is empty, the headline metrics and the findings. All text is escaped.
func Write(w io.Writer, s *report.Summary, verdict string) error {
	blocks := []string{"### " + display.Markdown(display.Elide(view.Target(s), maxNoteWidth)) + "\n"}
	if verdict != "" {
		blocks = append(blocks, "**"+display.Markdown(strings.ReplaceAll(verdict, "\n", "; "))+"**\n")
	}
	blocks = append(blocks, line(append(view.HeadingParts(s), s.Run.StartedAt.UTC().Format("2006-01-02 15:04 UTC"))...))
	if t := view.Statistics(s); len(t) > 1 {
		blocks = append(blocks, t.Markdown())
		if t.HasRoughMark() {
			blocks = append(blocks, line(display.RoughNote))
		}
	}
	if s.Goodput != nil {
		blocks = append(blocks, line(view.GoodputParts(s.Goodput)...))
	}
	if notes := notes(s); len(notes) > 0 {
		blocks = append(blocks, display.MarkdownList(notes))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func line(parts ...string) string { return display.Markdown(strings.Join(parts, " · ")) + "\n" }

func notes(s *report.Summary) []string {
	notes := view.EndingNotes(s)
	if note := view.TaskNote(s); note != "" {
		notes = append(notes, note)
	}
	for _, f := range s.Findings {
		notes = append(notes, f.Message)
	}
	for i, note := range notes {
		notes[i] = display.Elide(note, maxNoteWidth)
	}
	return notes
}
