package render

import (
	"io"
	"strings"
)

// Note writes a remark or an error, of any origin, as plain text. Long lines stay whole, for grep.
func Note(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		_, _ = io.WriteString(w, plain(strings.TrimSuffix(line, "\n"))+"\n") // there is nowhere left to complain
	}
}

// Count writes a number of things, such as "1,200 turns".
func Count(n int, noun string) string { return plural(n, noun) }
