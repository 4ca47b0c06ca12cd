package display

import (
	"slices"
	"strings"
)

// Table is rows of cells, the header first. The first column is aligned left and the others right,
// with RoughMark hanging outside so that digits line up.
type Table [][]string

// HasRoughMark reports whether some percentile is marked as rough.
func (t Table) HasRoughMark() bool {
	return slices.ContainsFunc(slices.Concat(t...), func(cell string) bool { return strings.HasSuffix(cell, RoughMark) })
}

// String spaces the columns as widely as the page allows.
func (t Table) String() string {
	const maxGap = 3
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(strings.TrimSuffix(cell, RoughMark)))
		}
	}
	spare := PageWidth - len(RoughMark)
	for _, w := range widths {
		spare -= w
	}
	gap := min(max(spare/(len(widths)-1), 1), maxGap)
	// In a tight table, what is left goes to the last columns, where the marks are.
	for i := len(widths) - 1; gap == 1 && i > 0 && spare >= len(widths); i-- {
		widths[i]++
		spare--
	}

	var out strings.Builder
	for _, row := range t {
		line, edge := row[0], widths[0]
		for i, cell := range row[1:] {
			edge += gap + widths[i+1]
			pad := edge - Width(line) - Width(strings.TrimSuffix(cell, RoughMark))
			line += strings.Repeat(" ", pad) + cell
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
