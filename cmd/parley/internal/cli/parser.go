package cli

import (
	"reflect"
	"slices"
	"time"

	"github.com/alecthomas/kong"
)

// New returns a parser for grammar, a struct of commands with kong's tags.
func New(grammar any, options ...kong.Option) (*kong.Kong, error) {
	return kong.New(grammar, append(slices.Concat(options, optionals),
		helpOptions,
		kong.WithHyphenPrefixedParameters(true),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
		kong.KindMapper(reflect.Float64, kong.MapperFunc(decodeFloat)),
	)...)
}

// Names finds a flag by any of its spellings, dashes included.
type Names map[string]*kong.Flag

// NamesOf indexes flags by their names, aliases, short forms and negations.
func NamesOf(flags []*kong.Flag) Names {
	names := Names{}
	for _, flag := range flags {
		for _, name := range append([]string{flag.Name}, flag.Aliases...) {
			names["--"+name] = flag
		}
		if flag.Short != 0 {
			names["-"+string(flag.Short)] = flag
		}
		if flag.Tag.Negatable != "" {
			names["--no-"+flag.Name] = flag
		}
	}
	return names
}
