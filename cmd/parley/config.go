package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/cmd/parley/internal/runner"
)

// configCmd is profile, with its flags read from a file. The tag study keeps its own two out of the saved command.
type configCmd struct {
	File     string `short:"f" required:"" study:"" placeholder:"FILE" help:"GenAI-Perf's YAML settings."`
	Override bool   `name:"override-config" study:"" help:"Allow the flags of profile, which then replace what the file says."`
	profileCmd
}

func (*configCmd) Help() string {
	return `Examples:

  parley config -f examples/genai_perf_config.yaml
  parley config -f examples/genai_perf_config.yaml --override-config --simulate --num-sessions 4`
}

// rivals are flags that answer the same question, so that one on the command line replaces all in the file.
var rivals = [][]string{
	{"concurrency", "request-rate", "session-concurrency", "session-rate", "fixed-schedule"},
	{"request-count", "measurement-interval", "duration"},
	{"url", "simulate"},
}

func (c *configCmd) Run(call *invocation) error {
	// What follows "--" needs no --override-config, and a header there joins those of the file.
	before, err := parse(call.args[:len(call.args)-len(call.passed)], call.process)
	if err != nil {
		return err
	}
	if err := c.checkOverride(before); err != nil {
		return err
	}
	settings, err := c.read()
	if err != nil {
		return usageError{err}
	}
	settings = slices.DeleteFunc(settings, func(s genaiperf.Setting) bool {
		return overridden(before, s.Flag) || s.Flag != "header" && overridden(call, s.Flag)
	})
	args := []string{"config"}
	for _, s := range settings {
		args = append(args, "--"+s.Flag+"="+s.Value)
	}
	own, err := parse(append(args, call.args[1:]...), call.process)
	if err == nil {
		err = own.kong.Selected().Target.Addr().Interface().(*configCmd).profileCmd.Run(own)
	}
	return c.locate(err, settings)
}

func (c *configCmd) checkOverride(call *invocation) error {
	for _, step := range call.kong.Path {
		if step.Flag != nil && !c.Override && !slices.Contains([]string{"file", "override-config", "verbose"}, step.Flag.Name) {
			return usagef("--%s would change what %s says; add --override-config to allow that", step.Flag.Name, c.File)
		}
	}
	return nil
}

func (c *configCmd) read() ([]genaiperf.Setting, error) {
	const largest = 1 << 20
	file, err := os.Open(c.File)
	if err != nil {
		return nil, fmt.Errorf("-f: %w; name a YAML file of settings", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, largest+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("-f: %w; name a YAML file of settings", err)
	case len(data) > largest:
		return nil, fmt.Errorf("%s is over 1 MB, too large for settings; name sessions under input.file", c.File)
	}
	return genaiperf.Read(c.File, data)
}

func overridden(call *invocation, flag string) bool {
	return call.given(flag) || slices.ContainsFunc(rivals, func(group []string) bool {
		return slices.Contains(group, flag) && call.firstGiven(group...) != ""
	})
}

// locate opens a complaint about the flags with the line and the key of the first setting that it mentions.
func (c *configCmd) locate(err error, settings []genaiperf.Setting) error {
	if !errors.As(err, new(usageError)) && !errors.As(err, new(runner.InputError)) {
		return err
	}
	for _, word := range strings.Fields(err.Error()) {
		word = strings.Trim(word, `:;,()"`)
		mentioned := slices.DeleteFunc(slices.Clone(settings), func(s genaiperf.Setting) bool { return !mentions(word, s) })
		if len(mentioned) == 0 {
			continue
		}
		// Of a list's entries, prefer the one that the complaint quotes.
		s := mentioned[max(0, slices.IndexFunc(mentioned, func(s genaiperf.Setting) bool { return strings.Contains(err.Error(), s.Value) }))]
		return fmt.Errorf("%s:%d: %s: %w", c.File, s.Line, s.Key, err)
	}
	return err
}

// mentions reports whether a word is a setting's flag, or how the code behind that flag names its value.
func mentions(word string, s genaiperf.Setting) bool {
	switch {
	case word == "--"+s.Flag:
		return true
	case s.Flag == "header":
		return word == "-H" || word == "header"
	case s.Flag == "url":
		return word == "URL"
	}
	return s.Flag == "input-file" && word == strings.TrimPrefix(s.Value, "payload:")
}
