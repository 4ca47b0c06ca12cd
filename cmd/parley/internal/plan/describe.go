package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"

	"example.com/parley/cmd/parley/internal/cli"
)

// command returns the `profile` command line for these flags, but for the salt and with secrets hidden.
func (p *planner) command() []string {
	line := []string{"parley", "profile"}
	for _, flag := range p.flags {
		if !p.given(flag.Name) || flag.Name == "salt" || flag.Tag.Has("study") {
			continue
		}
		switch value := redactedValue(flag).(type) {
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
func (p *planner) settings() (json.RawMessage, error) {
	values := map[string]any{}
	for _, flag := range p.flags {
		unused := strings.HasPrefix(flag.Name, "sim-") && !p.given("simulate") || slices.Contains(fleetFlags, flag.Name) && !p.given("predict")
		if flag.Name != "help" && !unused && (flag.HasDefault || !flag.Target.IsZero() || p.given(flag.Name)) {
			values[strings.ReplaceAll(flag.Name, "-", "_")] = redactedValue(flag)
		}
	}
	if items, ok := values["extra_inputs"].([]string); ok {
		values["extra_inputs"], _ = extraInputs(items) // as the one object that is sent; it was checked before
	}
	return json.Marshal(values)
}

// redactedValue is the value of a flag as it may be saved.
func redactedValue(flag *kong.Flag) any {
	switch value := reflect.Indirect(flag.Target).Interface().(type) {
	case time.Duration:
		return value.String()
	case string:
		return redactText(flag, value)
	case []string:
		return redactList(flag, value)
	case cli.List:
		return redactList(flag, value)
	default:
		return value
	}
}

func redactList(flag *kong.Flag, items []string) []string {
	public := make([]string, len(items))
	for i, item := range items {
		public[i] = redactText(flag, item)
	}
	return public
}

func redactText(flag *kong.Flag, text string) string {
	switch flag.Tag.Get("redact") {
	case "all":
		return cli.Redacted
	case "header":
		if name, _, ok := strings.Cut(text, ":"); ok {
			return name + ":" + cli.Redacted
		}
		return cli.Redacted
	case "url":
		return cli.RedactURL(text)
	case "field":
		return redactField(text)
	}
	return text
}
