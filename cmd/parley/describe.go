package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"
)

const hidden = "REDACTED"

// command returns the `profile` command line for these flags, but for the salt and with secrets hidden.
func (c *invocation) command() []string {
	line := []string{"parley", "profile"}
	for _, flag := range c.kong.Flags() {
		if !c.given(flag.Name) || flag.Name == "salt" || flag.Tag.Has("study") {
			continue
		}
		switch value := publicValue(flag).(type) {
		case bool:
			line = append(line, switchArgument(flag, value))
		case []string:
			for _, item := range value {
				line = append(line, "--"+flag.Name+"="+item)
			}
		default:
			line = append(line, fmt.Sprintf("--%s=%v", flag.Name, value))
		}
	}
	return line
}

func switchArgument(flag *kong.Flag, on bool) string {
	if on {
		return "--" + flag.Name
	}
	return "--" + flag.Name + "=false"
}

// settings returns the value of every flag, secrets hidden, as a JSON object.
func (c *invocation) settings() (json.RawMessage, error) {
	values := map[string]any{}
	for _, flag := range c.kong.Flags() {
		unused := strings.HasPrefix(flag.Name, "sim-") && !c.given("simulate")
		if flag.Name != "help" && !unused && (flag.HasDefault || !flag.Target.IsZero() || c.given(flag.Name)) {
			values[strings.ReplaceAll(flag.Name, "-", "_")] = publicValue(flag)
		}
	}
	if items, ok := values["extra_inputs"].([]string); ok {
		values["extra_inputs"], _ = extraInputs(items) // as the one object that is sent; it was checked before
	}
	return json.Marshal(values)
}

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
