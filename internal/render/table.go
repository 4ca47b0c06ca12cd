package render

import (
	"slices"
	"strings"
)

// thinMark follows a percentile that has too few samples above it.
const thinMark = "*"

// Table is rows of cells, the header first. The first column is aligned left and the others right,
// with thinMark hanging outside so that digits line up.
type Table [][]string

// HasThinMark reports whether some percentile is marked as rough.
func (t Table) HasThinMark() bool {
	return slices.ContainsFunc(slices.Concat(t...), func(cell string) bool { return strings.HasSuffix(cell, thinMark) })
}

// String spaces the columns as widely as the page allows.
func (t Table) String() string {
	const widestGap = 3
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], width(strings.TrimSuffix(cell, thinMark)))
		}
	}
	spare := pageWidth - len(thinMark)
	for _, w := range widths {
		spare -= w
	}
	gap := min(max(spare/(len(widths)-1), 1), widestGap)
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
			pad := edge - width(line) - width(strings.TrimSuffix(cell, thinMark))
			line += strings.Repeat(" ", pad) + cell
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
