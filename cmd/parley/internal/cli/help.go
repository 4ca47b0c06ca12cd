package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

var helpOptions = kong.HelpOptions{Compact: true, WrapUpperBound: 110, ValueFormatter: kong.DefaultHelpValueFormatter}

// CommonFlags names, for each command, the flags that --help shows, with spaces between them.
// A command that has no entry shows all of its flags.
type CommonFlags map[string]string

// PrintHelp is the kong.HelpPrinter behind --help.
func (common CommonFlags) PrintHelp(options kong.HelpOptions, ctx *kong.Context) error {
	command := ctx.Selected()
	if command == nil || common[command.Name] == "" {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	names := strings.Fields(common[command.Name])
	for _, flag := range ctx.Flags() {
		flag.Hidden = !slices.Contains(names, flag.Name)
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nThese are the common flags. Run \"%s --help-all\" for all of them.\n", command.FullPath())
	return err
}

// HelpAllFlag prints the help with every flag, and exits.
type HelpAllFlag bool

// BeforeReset is kong's hook that runs before required flags are checked.
func (HelpAllFlag) BeforeReset(ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(helpOptions, ctx); err != nil {
		return err
	}
	ctx.Exit(0)
	return nil
}
