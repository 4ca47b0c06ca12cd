package cli

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts only pass the command line to __complete, so a saved one outlives an upgrade.
//
//go:embed completion
var completionScripts embed.FS

// CompletionCmd prints the completion script of a shell.
type CompletionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*CompletionCmd) Help() string {
	return `Add one of these to the shell's start-up file:

  eval "$(parley completion bash)"
  eval "$(parley completion zsh)"
  parley completion fish | source`
}

func (c *CompletionCmd) Run(ctx *kong.Context) error {
	script, err := completionScripts.ReadFile("completion/parley." + c.Shell)
	if err == nil {
		_, err = ctx.Stdout.Write(script)
	}
	return err
}

// CompleteCmd prints the completions of the last word, one to a line, with any description after a tab.
type CompleteCmd struct {
	Words []string `arg:"" sep:"none"`
}

// Choices are the values to offer, by name, for flags that have no enum tag.
type Choices map[string][]string

// anyFile is the answer that leaves the choice to the shell.
const anyFile = ":files"

func (c *CompleteCmd) Run(ctx *kong.Context, choices Choices) error {
	last := len(c.Words) - 1
	for _, line := range choices.candidates(ctx.Model.Node, c.Words[:last], c.Words[last]) {
		if line != anyFile && !strings.HasPrefix(line, c.Words[last]) {
			continue
		}
		if _, err := fmt.Fprintln(ctx.Stdout, line); err != nil {
			return err
		}
	}
	return nil
}

// candidates returns the words that are valid in the place of current. The caller filters them by prefix.
func (choices Choices) candidates(root *kong.Node, before []string, current string) []string {
	if len(before) == 0 {
		if strings.HasPrefix(current, "-") {
			return flagCandidates(root.Flags)
		}
		return commandCandidates(root)
	}
	at := slices.IndexFunc(root.Children, func(n *kong.Node) bool { return n.Name == before[0] })
	if at < 0 || slices.Contains(before, "--") {
		return nil
	}
	command := root.Children[at]
	flags := slices.Concat(root.Flags, command.Flags)
	names := NamesOf(flags)
	if flag := names[before[len(before)-1]]; flag != nil && !flag.IsBool() {
		return choices.valueCandidates(flag, "")
	}
	if name, _, ok := strings.Cut(current, "="); ok && names[name] != nil {
		return choices.valueCandidates(names[name], name+"=")
	}
	switch {
	case strings.HasPrefix(current, "-") || len(command.Positional) == 0:
		return flagCandidates(flags)
	case command.Positional[0].Enum != "":
		return command.Positional[0].EnumSlice()
	}
	return []string{anyFile}
}

func commandCandidates(root *kong.Node) (lines []string) {
	for _, command := range root.Children {
		if !command.Hidden {
			lines = append(lines, command.Name+"\t"+firstSentence(command.Help))
		}
	}
	return lines
}

func flagCandidates(flags []*kong.Flag) (lines []string) {
	for name, flag := range NamesOf(flags) {
		if !flag.Hidden && strings.HasPrefix(name, "--") {
			lines = append(lines, name+"\t"+firstSentence(flag.Help))
		}
	}
	slices.Sort(lines)
	return lines
}

func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	return strings.TrimSuffix(sentence, ".")
}

func (choices Choices) valueCandidates(flag *kong.Flag, prefix string) (lines []string) {
	values := choices[flag.Name]
	switch {
	case flag.Hidden:
		return nil
	case flag.PlaceHolder == "FILE" || flag.Name == "artifact-dir" || flag.Name == "tokenizer":
		return []string{anyFile}
	case flag.Enum != "":
		values = flag.EnumSlice()
	case values == nil && strings.Contains(flag.PlaceHolder, "|"):
		values = strings.Split(flag.PlaceHolder, "|")
	}
	for _, value := range values {
		lines = append(lines, prefix+value)
	}
	return lines
}
