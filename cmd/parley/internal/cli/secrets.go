package cli

import (
	"fmt"
	"slices"
	"strings"
)

// Redacted stands in for a secret.
const Redacted = "REDACTED"

// RedactURL hides the user, the password and the query.
func RedactURL(text string) string {
	base, _, hasQuery := strings.Cut(text, "?")
	if at := strings.LastIndex(base, "@"); at >= 0 {
		scheme := ""
		if end := strings.Index(base[:at], "://"); end >= 0 {
			scheme = base[:end+len("://")]
		}
		base = scheme + Redacted + base[at:]
	}
	if hasQuery {
		base += "?" + Redacted
	}
	return base
}

// withoutSecrets redacts an error about an unexpected argument, which may be a key that lost its quotes or its flag.
func withoutSecrets(message string, args []string) string {
	stray, ok := strings.CutPrefix(message, "unexpected argument ")
	if !ok {
		return message
	}
	takesKey := func(arg string) bool {
		return strings.HasPrefix(arg, "-H") || strings.HasPrefix(arg, "--header") || strings.HasPrefix(arg, "--api-key")
	}
	if i := slices.Index(args, stray); i > 0 && slices.ContainsFunc(args[:i], takesKey) {
		return fmt.Sprintf("argument %d is unexpected, and may be a key; put quotes around a header, as in -H 'Name: value'", i+1)
	}
	if strings.ContainsAny(stray, "@?") && slices.Contains(args, stray) {
		return "unexpected argument " + RedactURL(stray)
	}
	return message
}
