package plan

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/cmd/parley/internal/runner"
)

// ConfigFile is the spec of the config command: profile, with its flags read from a file.
// The tag study keeps its own two out of the saved command.
type ConfigFile struct {
	File     string `short:"f" required:"" study:"" placeholder:"FILE" help:"GenAI-Perf's YAML settings."`
	Override bool   `name:"override-config" study:"" help:"Allow the flags of profile, which then replace what the file says."`
	Profile

	settings []genaiperf.Setting // those that Apply has set
}

// alternatives are flags that answer the same question, so that one on the command line replaces all in the file.
var alternatives = [][]string{
	{"concurrency", "request-rate", "session-concurrency", "session-rate", "fixed-schedule"},
	{"request-count", "measurement-interval", "duration"},
	{"url", "simulate"},
}

// Apply sets what the file says, but for what the command line replaces. The last few flags, as many as passed, stood
// after "--": they need no --override-config, and a header among them joins those of the file.
func (c *ConfigFile) Apply(passed int) error {
	all, own := c.givenFlags, givenFlags{c.names[:len(c.names)-passed]}
	for _, name := range own.names {
		if !c.Override && !slices.Contains([]string{"file", "override-config", "verbose"}, name) {
			return usagef("--%s would change what %s says; add --override-config to allow that", name, c.File)
		}
	}
	settings, err := c.read()
	if err != nil {
		return inputError{err}
	}
	c.settings = slices.DeleteFunc(settings, func(s genaiperf.Setting) bool {
		return own.overrides(s.Flag) || s.Flag != "header" && all.overrides(s.Flag)
	})
	headers := c.Server.Header
	c.Server.Header = nil
	for _, s := range c.settings {
		if err := Set(c, s.Flag, s.Value); err != nil {
			return err
		}
	}
	c.Server.Header = append(c.Server.Header, headers...)
	return nil
}

// Plan returns the run, whose saved settings name the file too.
func (c ConfigFile) Plan(env Env) (runner.Config, error) { return c.planShard(newPlanner(env, &c)) }

func (c *ConfigFile) read() ([]genaiperf.Setting, error) {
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

func (g givenFlags) overrides(flag string) bool {
	return g.given(flag) || slices.ContainsFunc(alternatives, func(group []string) bool {
		return slices.Contains(group, flag) && g.firstGiven(group...) != ""
	})
}

// Locate opens an error about the flags with the line and the key of the first setting that it mentions.
func (c *ConfigFile) Locate(err error) error {
	if !IsInputError(err) {
		return err
	}
	for _, word := range strings.Fields(err.Error()) {
		word = strings.Trim(word, `:;,()"`)
		mentioned := slices.DeleteFunc(slices.Clone(c.settings), func(s genaiperf.Setting) bool { return !mentions(word, s) })
		if len(mentioned) == 0 {
			continue
		}
		// Of a list's entries, prefer the one that the message quotes.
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
