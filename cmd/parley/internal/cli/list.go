package cli

import (
	"errors"
	"strings"

	"github.com/alecthomas/kong"
)

// List is a flag that takes several values, as GenAI-Perf's do: -g a b, -g a -g b or --goodput=a.
type List []string

func (l *List) Decode(ctx *kong.DecodeContext) error {
	for {
		var value string
		if err := ctx.Scan.PopValueInto("list", &value); err != nil {
			return err
		}
		if strings.HasPrefix(value, "--") { // as when a script's variable is unset
			return errors.New("its value is missing, and another flag follows")
		}
		*l = append(*l, value)
		if next := ctx.Scan.Peek(); !next.IsValue() || strings.HasPrefix(next.String(), "-") {
			return nil
		}
	}
}

// Words returns the values, and also splits those that were quoted together.
func (l *List) Words() []string { return strings.Fields(strings.Join(*l, " ")) }
