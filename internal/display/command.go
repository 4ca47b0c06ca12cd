package display

import (
	"regexp"
	"strings"
)

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command quotes a command for a POSIX shell, and breaks lines between arguments.
func Command(command []string) string {
	var out strings.Builder
	column := 0
	for i, arg := range command {
		if !shellSafe.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		switch {
		case i > 0 && column+Width(arg)+len("  \\") > PageWidth:
			out.WriteString(" \\\n  ")
			column = 2
		case i > 0:
			out.WriteString(" ")
			column++
		}
		out.WriteString(arg)
		column += Width(arg)
	}
	return out.String()
}
