package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// ExpandCommand turns the commands help and version, and an empty command line, into their flags.
func ExpandCommand(args []string) []string {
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

// argumentHints say, by command, where an argument that it does not take may belong.
var argumentHints = map[string]string{
	"profile":  "a file goes after --input-file, and a server after --url",
	"capacity": "a file goes after --input-file, and a server after --url",
	"diagnose": "a server goes after --url",
	"config":   "the file goes after -f",
	"convert":  "the result goes to standard output, so save it with > FILE",
	"synth":    "the result goes to standard output, so save it with > FILE",
}

// Explain adds a hint about a common mistake to the parser's error, and takes secrets out of it.
func Explain(err error, args []string) error {
	message := withoutSecrets(err.Error(), args)
	var failed *kong.ParseError
	if errors.As(err, &failed) {
		if hint := hintFor(message, failed.Context.Selected()); hint != "" {
			message += "; " + hint
		}
	}
	return fmt.Errorf("%s (see --help)", message)
}

func hintFor(message string, command *kong.Node) string {
	flag, unknown := strings.CutPrefix(message, "unknown flag ")
	switch {
	case strings.Contains(message, "did you mean"):
		return ""
	case command == nil && unknown:
		return "name a command first, as in: parley profile " + flag
	case command == nil:
		return ""
	case strings.HasPrefix(message, "unexpected argument "):
		return argumentHints[command.Name]
	case flag == "--input-file" && (command.Name == "inspect" || command.Name == "convert"):
		return "give the file with no flag"
	}
	// The simulator's flags have a prefix everywhere but in serve.
	names, bare := NamesOf(command.Flags), strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "sim-")
	for _, name := range []string{"--" + bare, "--sim-" + bare} {
		if unknown && names[name] != nil {
			return "here it is " + name
		}
	}
	return ""
}
