package cli

import (
	"reflect"
	"time"

	"github.com/alecthomas/kong"
)

// New returns a parser for grammar, a struct of commands with kong's tags.
func New(grammar any, options ...kong.Option) (*kong.Kong, error) {
	return kong.New(grammar, append(options,
		helpOptions,
		kong.WithHyphenPrefixedParameters(true),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
		kong.KindMapper(reflect.Float64, kong.MapperFunc(decodeFloat)),
	)...)
}
