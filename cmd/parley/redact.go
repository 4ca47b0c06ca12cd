package main

import (
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
)

const hidden = cli.Redacted

// publicValue is the value of a flag as it may be saved.
func publicValue(flag *kong.Flag) any {
	switch value := flag.Target.Interface().(type) {
	case time.Duration:
		return value.String()
	case string:
		return publicText(flag, value)
	case []string:
		return publicList(flag, value)
	case cli.List:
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
		return cli.RedactURL(text)
	case "field":
		return publicField(text)
	}
	return text
}
