package display

import (
	"io"
	"strings"
)

// Note writes a remark or an error, of any origin, as plain text. Long lines stay whole, for grep.
func Note(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		_, _ = io.WriteString(w, Plain(strings.TrimSuffix(line, "\n"))+"\n") // there is nowhere left to complain
	}
}

// Wrap fits text of any origin to the page.
func Wrap(text string) string { return Join(strings.Fields(Plain(text)), " ") }
