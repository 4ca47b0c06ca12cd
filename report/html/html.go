package html

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

// These limits, and those of the samples, keep the page under 2 MB whatever the run.
const (
	maxTitleLength    = 200
	maxSentenceLength = 2000
	maxCommandLength  = 10_000
	maxTableRows      = 40
)

// Write writes the page of a run. It reads the run's records again, so the run folder must still exist.
func Write(w io.Writer, s *report.Summary) error {
	d := newDetail(s)
	if err := s.EachRecord(d.add); err != nil {
		return err
	}
	server, err := serverSection(s)
	if err != nil {
		return err
	}
	p := page.Page{Title: excerpt(view.Target(s), maxTitleLength), Subtitle: strings.Join(view.HeadingParts(s), " · "), Findings: pageFindings(s)}
	if len(p.Findings) == 0 {
		p.Answer = []string{"No findings: Parley saw nothing to warn of."}
	}
	sections := []*page.Section{statisticsSection(s), turnSection(s, d)}
	for _, w := range d.waterfalls {
		sections = append(sections, w.section())
	}
	rounded := s.Run.Predicted.Uncertain()
	for _, section := range append(sections,
		cacheSection(s), d.overTime.section(s), server,
		d.timeline.section(s), slowestSection("Slowest first tokens", d.slowFirst.items, rounded),
		slowestSection("Slowest whole replies", d.slowReplies.items, rounded), d.failures.section(), commandSection(s.Run),
	) {
		if section != nil {
			p.Sections = append(p.Sections, *section)
		}
	}
	return p.Write(w)
}

// excerpt shortens untrusted text. It copies, so as not to keep the parsed line alive.
func excerpt(text string, limit int) string {
	return strings.Clone(display.Plain(display.Elide(text, limit)))
}

// pageFindings gives the notes on how the run ended, and then the findings.
func pageFindings(s *report.Summary) (sentences []string) {
	for _, note := range view.EndingNotes(s) {
		sentences = append(sentences, excerpt(note, maxSentenceLength))
	}
	for _, f := range s.Findings {
		sentences = append(sentences, excerpt(f.Message, maxSentenceLength))
	}
	return sentences
}

// withTables adds those tables that have rows, and explains their marks.
func withTables(section page.Section, tables ...display.Table) *page.Section {
	rough := false
	for _, t := range tables {
		if len(t) > maxTableRows+1 {
			section.Note += fmt.Sprintf(" The table shows %d of %s.", maxTableRows, display.Count(len(t)-1, "row"))
			t = t[:maxTableRows+1]
		}
		if len(t) > 1 {
			section.Tables = append(section.Tables, page.Table(t))
			rough = rough || t.HasRoughMark()
		}
	}
	if rough {
		section.Note += " " + display.RoughNote
	}
	return &section
}

func statisticsSection(s *report.Summary) *page.Section {
	section := page.Section{Title: "Statistics", Note: view.TaskNote(s)}
	if len(s.Metrics) == 0 {
		section.Text = "No measured turn ended with a reply, so there are no timings."
	}
	if s.Goodput != nil {
		section.Text = strings.TrimSpace(section.Text + " " + strings.Join(view.GoodputParts(s.Goodput), " · "))
	}
	t := view.Statistics(s)
	for i, row := range t {
		t[i] = append(row, make([]string, len(t[0])-len(row))...)
	}
	return withTables(section, t, view.PerURL(s), view.PerModel(s))
}

func commandSection(run report.Run) *page.Section {
	if len(run.Command) == 0 {
		return nil
	}
	section := &page.Section{Title: "Repeat this run", Code: display.Command(run.Command)}
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }
	switch {
	case len(section.Code) > maxCommandLength:
		section.Code, section.Text = "", `The command is too long to show. It is "command" in run.json.`
	case strings.ContainsFunc(section.Code, hidden): // what is pasted into a shell must be what was read
		section.Code, section.Text = "", `The command has invisible characters. It is "command" in run.json.`
	}
	if run.Predicted == nil {
		section.Note = "With the same --salt the words are the same, so a server that still caches this run will answer sooner. " +
			"Leave it out for a cold cache."
	}
	if slices.ContainsFunc(run.Command, func(arg string) bool { return strings.Contains(arg, "REDACTED") }) {
		section.Note += " Put your secrets back where it says REDACTED."
	}
	return section
}
