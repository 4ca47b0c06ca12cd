// Package display formats numbers, sentences and tables for people. It takes plain values, and knows nothing of runs.
package display

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/parley/internal/millis"
)

const (
	PageWidth = 100
	Unknown   = "-"
)

func Width(s string) int { return utf8.RuneCountInString(s) }

// Plain makes text from a server or a file safe for a terminal.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return '?'
		}
		return r
	}, s)
}

// Elide cuts the middle out of a text that is wider than limit.
func Elide(s string, limit int) string {
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}

// Join joins pieces with sep into lines that fit the page, and indents all but the first.
func Join(pieces []string, sep string) string {
	const indent = "  "
	var done strings.Builder
	line := ""
	for i, piece := range pieces {
		switch {
		case i == 0:
			line = piece
		case Width(line+sep+piece) <= PageWidth:
			line += sep + piece
		default:
			done.WriteString(line + "\n")
			line = indent + piece
		}
		for runes := []rune(line); len(runes) > PageWidth; runes = []rune(line) {
			done.WriteString(string(runes[:PageWidth]) + "\n")
			line = indent + string(runes[PageWidth:])
		}
	}
	return done.String() + line + "\n"
}

// Paragraph wraps untrusted text behind an exclamation mark.
func Paragraph(text string) string {
	return Join(append([]string{"!"}, strings.Fields(Plain(text))...), " ")
}

// Fixed writes v with commas between thousands.
func Fixed(v float64, decimals int) string {
	s := strconv.FormatFloat(v, 'f', decimals, 64)
	whole, _, _ := strings.Cut(s, ".")
	sign := strings.Count(whole, "-")
	for i := len(whole) - 3; i > sign; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Number is Fixed, but keeps columns narrow: it drops the decimals from a thousand on, and shortens millions.
func Number(v float64, decimals int) string {
	if v >= 1e6 {
		return Fixed(v/1e6, 2) + "M"
	}
	if s := Fixed(v, decimals); !strings.Contains(s, ",") {
		return s
	}
	return Fixed(v, 0)
}

func Integer(n int) string { return Fixed(float64(n), 0) }

// Count writes a number of things, such as "1,200 turns".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Integer(n) + " " + noun + "s"
}

// Setting writes milliseconds as a flag would take them: 10m, 1m30s, 500ms.
func Setting(ms float64) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(millis.Duration(ms).String())
}

// Span writes a duration in whole seconds, or in minutes if it is long.
func Span(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	switch {
	case seconds < 120:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60)
}

func Optional(v *float64, decimals int) string {
	if v == nil {
		return Unknown
	}
	return Number(*v, decimals)
}

func Share(v *float64) string {
	if v == nil {
		return Unknown
	}
	return Fixed(*v*100, 0) + "%"
}

// Note writes a remark or an error, which may be untrusted, as plain text. Long lines stay whole, for grep.
func Note(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		_, _ = io.WriteString(w, Plain(strings.TrimSuffix(line, "\n"))+"\n") // A failed write of an error cannot be reported.
	}
}

// Wrap fits untrusted text to the page.
func Wrap(text string) string { return Join(strings.Fields(Plain(text)), " ") }
