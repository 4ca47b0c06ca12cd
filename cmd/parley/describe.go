package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"
)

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
