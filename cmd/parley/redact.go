package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

const hidden = "REDACTED"

// publicValue is the value of a flag as it may be saved.
func publicValue(flag *kong.Flag) any {
	switch value := flag.Target.Interface().(type) {
	case time.Duration:
		return value.String()
	case string:
		return publicText(flag, value)
	case []string:
		return publicList(flag, value)
	case spacedList:
		return publicList(flag, value)
	default:
		return value
	}
}

func publicList(flag *kong.Flag, items []string) []string {
	public := make([]string, len(items))
	for i, item := range items {
		public[i] = publicText(flag, item)
	}
	return public
}

func publicText(flag *kong.Flag, text string) string {
	switch flag.Tag.Get("redact") {
	case "all":
		return hidden
	case "header":
		if name, _, ok := strings.Cut(text, ":"); ok {
			return name + ":" + hidden
		}
		return hidden
	case "url":
		return publicURL(text)
	case "field":
		return publicField(text)
	}
	return text
}

// publicURL hides the user, the password and the query.
func publicURL(text string) string {
	base, _, hasQuery := strings.Cut(text, "?")
	if at := strings.LastIndex(base, "@"); at >= 0 {
		scheme := ""
		if end := strings.Index(base[:at], "://"); end >= 0 {
			scheme = base[:end+len("://")]
		}
		base = scheme + hidden + base[at:]
	}
	if hasQuery {
		base += "?" + hidden
	}
	return base
}

// withoutSecrets cleans a complaint about a stray argument, which may be a key that lost its quotes or its flag.
func withoutSecrets(complaint string, args []string) string {
	stray, ok := strings.CutPrefix(complaint, "unexpected argument ")
	if !ok {
		return complaint
	}
	takesKey := func(arg string) bool {
		return strings.HasPrefix(arg, "-H") || strings.HasPrefix(arg, "--header") || strings.HasPrefix(arg, "--api-key")
	}
	if i := slices.Index(args, stray); i > 0 && slices.ContainsFunc(args[:i], takesKey) {
		return fmt.Sprintf("argument %d is unexpected, and may be a key; put quotes around a header, as in -H 'Name: value'", i+1)
	}
	if strings.ContainsAny(stray, "@?") && slices.Contains(args, stray) {
		return "unexpected argument " + publicURL(stray)
	}
	return complaint
}
