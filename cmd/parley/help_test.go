package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// helpOf returns what a command prints for a help flag, and the command with only the flags that it showed.
func helpOf(t *testing.T, name, helpFlag string) (string, kong.Node) {
	t.Helper()
	var out strings.Builder
	parser, err := newParser(&out, &out)
	if err != nil {
		t.Fatal(err)
	}
	parser.Exit = func(int) {}
	_, _ = parser.Parse([]string{name, helpFlag}) // It goes on after the help, and may miss an argument.
	i := slices.IndexFunc(parser.Model.Children, func(n *kong.Node) bool { return n.Name == name })
	if i < 0 {
		t.Fatalf("there is no command %s", name)
	}
	command := *parser.Model.Children[i]
	command.Flags = slices.DeleteFunc(slices.Clone(command.Flags), func(f *kong.Flag) bool { return f.Hidden })
	return out.String(), command
}

func commandNames(t *testing.T) (names []string) {
	t.Helper()
	_, profile := helpOf(t, "profile", "--help")
	for _, command := range profile.Parent.Leaves(true) {
		names = append(names, command.Name)
	}
	return names
}

func TestCommonFlagsExist(t *testing.T) {
	for name, flags := range commonFlags {
		_, command := helpOf(t, name, "--help-all")
		for flag := range strings.FieldsSeq(flags) {
			if !slices.ContainsFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == flag }) {
				t.Errorf("%s has no --%s in its full help", name, flag)
			}
		}
	}
}

func TestHelpIsShortAndPointsToTheRest(t *testing.T) {
	t.Setenv("COLUMNS", "80")
	for _, name := range commandNames(t) {
		text, short := helpOf(t, name, "--help")
		if n := strings.Count(text, "\n"); n == 0 || n >= 90 {
			t.Errorf("%s --help has %d lines, want fewer than 90", name, n)
		}
		_, full := helpOf(t, name, "--help-all")
		if len(short.Flags) < len(full.Flags) && !strings.Contains(text, "parley "+name+" --help-all") {
			t.Errorf("%s --help leaves flags out, and does not say where they are", name)
		}
	}
}
