package cli

import (
	"reflect"
	"time"

	"github.com/alecthomas/kong"
)

// Optional is a flag's value, and whether the user set it. If not, Value is the default.
type Optional[T int | float64 | string | time.Duration] struct {
	Value T
	Given bool
}

func (o *Optional[T]) fields() (value reflect.Value, given *bool) {
	return reflect.ValueOf(&o.Value).Elem(), &o.Given
}

// optionalMapper decodes the Value of an Optional, and remembers where its Given is.
type optionalMapper struct {
	kong.Mapper
	given *bool
}

// MarkGiven sets Given, if flag is bound to an Optional.
func MarkGiven(flag *kong.Flag) {
	if m, ok := flag.Mapper.(optionalMapper); ok {
		*m.given = true
	}
}

// optionals bind the flag of each Optional to its Value, so that defaults, enums and help see a plain value.
var optionals = []kong.Option{
	kong.TypeMapper(reflect.TypeFor[Optional[int]](), kong.MapperFunc(decodeInt)),
	kong.TypeMapper(reflect.TypeFor[Optional[float64]](), kong.MapperFunc(decodeFloat)),
	kong.TypeMapper(reflect.TypeFor[Optional[time.Duration]](), kong.MapperFunc(decodeDuration)),
	kong.TypeMapper(reflect.TypeFor[Optional[string]](), kong.NewRegistry().RegisterDefaults().ForType(reflect.TypeFor[string]())),
	kong.PostBuild(func(k *kong.Kong) error { return kong.Visit(k.Model, bindOptional) }),
}

func bindOptional(node kong.Visitable, next kong.Next) error {
	if flag, ok := node.(*kong.Flag); ok && flag.Target.CanAddr() {
		if o, ok := flag.Target.Addr().Interface().(interface{ fields() (reflect.Value, *bool) }); ok {
			value, given := o.fields()
			flag.Target, flag.Mapper = value, optionalMapper{flag.Mapper, given}
		}
	}
	return next(nil)
}
