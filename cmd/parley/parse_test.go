package main

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/parley/cmd/parley/internal/cli"
)

// everyFlag returns the flags of all commands.
func everyFlag(t *testing.T) cli.Names {
	parser, err := newParser(io.Discard, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	names := cli.NamesOf(parser.Model.Flags)
	for _, command := range slices.Backward(parser.Model.Children) { // profile's win
		maps.Copy(names, cli.NamesOf(command.Flags))
	}
	return names
}

func TestChoicesAreThoseInTheHelp(t *testing.T) {
	flags := everyFlag(t)
	for name, values := range choices {
		flag := flags["--"+name]
		if flag == nil {
			t.Errorf("there is no --%s", name)
			continue
		}
		for _, value := range values {
			if !strings.Contains(flag.Help, value) {
				t.Errorf("--%s completes to %s, which its help does not name", name, value)
			}
		}
	}
}
