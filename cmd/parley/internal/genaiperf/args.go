package genaiperf

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
)

// Normalize rewrites what GenAI-Perf's parser takes and kong does not: prefixes of long flags, a switch with
// a value, and what follows "--". Normalizing plain again changes nothing, and flags may be added at its end.
// passed holds the flags of plain that came after "--".
func Normalize(root *kong.Node, args []string) (plain, passed, notes []string, err error) {
	if advice, ok := unsupportedCommands[args[0]]; ok {
		return nil, nil, nil, fmt.Errorf("GenAI-Perf's command %s is not supported; %s", args[0], advice)
	}
	if args[0] == "-m" || args[0] == "--model" { // The oldest scripts have no command.
		args = append([]string{"profile"}, args...)
	}
	at := slices.IndexFunc(root.Children, func(n *kong.Node) bool { return n.Name == args[0] })
	if at < 0 {
		return args, nil, nil, nil
	}
	names := flagNames(cli.NamesOf(slices.Concat(root.Flags, root.Children[at].Flags)))
	if names["--endpoint-type"] == nil {
		return args, nil, nil, nil
	}
	options, tail, err := names.split(args[1:])
	if err != nil {
		return nil, nil, nil, err
	}
	passed, notes, err = perfAnalyzerFlags(tail)
	if slices.ContainsFunc(passed, func(arg string) bool { return strings.HasPrefix(arg, "--request-count=") }) {
		// Before GenAI-Perf had the flag, this was how to end a run by count in place of windows.
		options = slices.DeleteFunc(options, func(o option) bool { return o.flag == names["-p"] })
	}
	plain = []string{args[0]}
	for _, o := range options {
		plain = append(plain, o.args...)
	}
	return append(plain, passed...), passed, notes, err
}

// option is a flag with its first value, or any other argument.
type option struct {
	flag *kong.Flag // or nil
	args []string
}

// flagNames finds the flags of one command.
type flagNames cli.Names

// split returns the options with their flags spelt out, and what follows "--".
func (names flagNames) split(args []string) (options []option, tail []string, err error) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			return options, args, nil
		}
		name, value, hasValue := strings.Cut(arg, "=")
		if len(name) > 2 && names["-"+name] != nil { // Otherwise -model would ask for the model "odel".
			return nil, nil, fmt.Errorf("%s needs two dashes: -%[1]s", name)
		}
		if strings.HasPrefix(name, "--") {
			full, err := names.complete(name)
			if err != nil {
				return nil, nil, err
			}
			name, arg = full, full+arg[len(name):]
		}
		o := option{names[name], []string{arg}}
		switch {
		case name == "--fixed-schedule":
			if !hasValue && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
				value, args = args[0], args[1:]
			}
			off := slices.Contains([]string{"false", "0", "no", "off"}, strings.ToLower(value))
			o.args = []string{name + "=" + strconv.FormatBool(!off)}
		case o.flag == nil && strings.HasPrefix(arg, "-p"):
			o.flag = names["-p"]
		case o.flag != nil && !o.flag.IsBool() && !hasValue && len(args) > 0 && args[0] != "--":
			o.args, args = append(o.args, args[0]), args[1:]
		}
		options = append(options, o)
	}
	return options, nil, nil
}

// complete spells out a long flag. It leaves an unknown one for kong to report.
func (names flagNames) complete(prefix string) (string, error) {
	if names[prefix] != nil {
		return prefix, nil
	}
	// GenAI-Perf's flags come first, so that none of Parley's own makes a prefix in a script ambiguous.
	matches := names.matching(prefix, slices.Concat(genaiFlags, slices.Sorted(maps.Keys(UnsupportedFlags))))
	if len(matches) == 0 {
		matches = names.matching(prefix, slices.Sorted(maps.Keys(names)))
	}
	// A flag with the tag yields is newer than another that starts alike, and leaves it the prefixes that they share.
	if older := slices.DeleteFunc(slices.Clone(matches), names.yields); len(older) > 0 {
		matches = older
	}
	if slices.Contains(matches, prefix) {
		matches = []string{prefix}
	}
	switch {
	case len(matches) == 0:
		return prefix, nil
	case len(matches) > 1:
		return "", fmt.Errorf("%s could be %s; write more of it", prefix, strings.Join(matches, ", "))
	case UnsupportedFlags[matches[0][2:]] != "":
		return "", fmt.Errorf("%s is not supported: %s", matches[0], UnsupportedFlags[matches[0][2:]])
	}
	return matches[0], nil
}

func (names flagNames) yields(name string) bool {
	return names[name] != nil && names[name].Tag.Has("yields")
}

// matching returns the candidates that start with prefix, one for each flag.
func (names flagNames) matching(prefix string, candidates []string) (matches []string) {
	for _, name := range candidates {
		name = "--" + strings.TrimLeft(name, "-")
		known := names[name] != nil || UnsupportedFlags[name[2:]] != ""
		isAlias := func(other string) bool { return names[name] != nil && names[other] == names[name] }
		if known && strings.HasPrefix(name, prefix) && !slices.ContainsFunc(matches, isAlias) {
			matches = append(matches, name)
		}
	}
	return matches
}

// genaiFlags are the long flags that Parley shares with GenAI-Perf.
var genaiFlags = strings.Fields(`model model-selection-strategy endpoint-type endpoint url streaming header extra-inputs
	input-file synthetic-input-tokens-mean isl synthetic-input-tokens-stddev output-tokens-mean osl output-tokens-stddev
	num-dataset-entries num-prompts num-prefix-prompts prefix-prompt-length random-seed num-sessions session-concurrency
	session-turns-mean session-turns-stddev session-turn-delay-mean session-turn-delay-stddev session-delay-ratio
	concurrency request-rate fixed-schedule request-count num-requests measurement-interval stability-percentage
	warmup-request-count num-warmup-requests goodput tokenizer tokenizer-revision tokenizer-trust-remote-code
	image-width-mean image-width-stddev image-height-mean image-height-stddev image-format batch-size-image
	artifact-dir profile-export-file generate-plots verbose batch-size batch-size-text server-metrics-url help`)
