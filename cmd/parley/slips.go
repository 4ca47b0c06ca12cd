package main

import (
	"errors"
	"strings"

	"github.com/alecthomas/kong"
)

// commandWords lets help and version be written as commands, as other tools have them.
func commandWords(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:len(args):len(args)], "--help")
	case args[0] == "version":
		return []string{"--version"}
	}
	return args
}

// strayCures say, by command, where an argument that it does not take may belong.
var strayCures = map[string]string{
	"profile":  "a file goes after --input-file, and a server after --url",
	"capacity": "a file goes after --input-file, and a server after --url",
	"diagnose": "a server goes after --url",
	"config":   "the file goes after -f",
	"convert":  "the result goes to standard output, so save it with > FILE",
	"synth":    "the result goes to standard output, so save it with > FILE",
}

// explain adds the cure for a common slip to the parser's complaint.
func explain(err error, args []string) error {
	complaint := withoutSecrets(err.Error(), args)
	var failed *kong.ParseError
	if errors.As(err, &failed) {
		if cure := cureFor(complaint, failed.Context.Selected()); cure != "" {
			complaint += "; " + cure
		}
	}
	return usagef("%s (see --help)", complaint)
}

func cureFor(complaint string, command *kong.Node) string {
	flag, unknown := strings.CutPrefix(complaint, "unknown flag ")
	switch {
	case strings.Contains(complaint, "did you mean"):
		return ""
	case command == nil && unknown:
		return "name a command first, as in: parley profile " + flag
	case command == nil:
		return ""
	case strings.HasPrefix(complaint, "unexpected argument "):
		return strayCures[command.Name]
	case flag == "--input-file" && (command.Name == "inspect" || command.Name == "convert"):
		return "give the file with no flag"
	}
	// The simulator's flags have a prefix everywhere but in serve.
	names, bare := namesOf(command.Flags), strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "sim-")
	for _, name := range []string{"--" + bare, "--sim-" + bare} {
		if unknown && names[name] != nil {
			return "here it is " + name
		}
	}
	return ""
}
