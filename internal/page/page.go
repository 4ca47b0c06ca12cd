// Package page writes a result as one HTML file that needs no network and no script.
// All text is escaped, and equal pages give equal bytes.
//
// page.go fills the template page.html. chart.go and timeline.go turn data into shapes, on the scales of axis.go.
package page

import (
	_ "embed"
	"html/template"
	"io"
	"regexp"
	"strings"
)

// Page is a whole file.
type Page struct {
	Title    string
	Subtitle string
	Answer   []string // sentences, shown first
	Findings []string // warnings, shown below the answer
	Sections []Section
}

// Section shows those of its parts that are set, in the order of the fields.
type Section struct {
	Title    string
	Text     string
	Charts   []Chart // side by side where the window allows
	Timeline *Timeline
	Tables   []Table
	Code     string
	Note     string // small print
}

// Table is rows of cells, the header first.
type Table [][]string

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string

	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"style":    func() template.CSS { return template.CSS(style) },
		"chart":    Chart.draw,
		"timeline": (*Timeline).draw,
		"cells":    Table.cells,
	}).Parse(markup))
)

// Write writes the page as HTML.
func (p *Page) Write(w io.Writer) error { return layout.Execute(w, p) }

type cell struct {
	Text  string
	Class string // "words" in a column of text, which aligns left; "prose" if it may also wrap
	Star  bool   // a figure's footnote mark, which hangs outside so that digits line up
}

var figure = regexp.MustCompile(`^[^\pL]*(ms|s)?$`)

func (t Table) cells() [][]cell {
	words := map[int]bool{0: true}
	for _, row := range t[min(1, len(t)):] {
		for column, text := range row {
			words[column] = words[column] || !figure.MatchString(strings.TrimSpace(text))
		}
	}
	rows := make([][]cell, len(t))
	for i, row := range t {
		for column, text := range row {
			rows[i] = append(rows[i], newCell(strings.TrimSpace(text), words[column]))
		}
	}
	return rows
}

func newCell(text string, words bool) cell {
	const maxUnwrapped = 45
	switch {
	case !words:
		digits, star := strings.CutSuffix(text, "*")
		return cell{Text: digits, Star: star}
	case len(text) > maxUnwrapped:
		return cell{Text: text, Class: "prose"}
	}
	return cell{Text: text, Class: "words"}
}
