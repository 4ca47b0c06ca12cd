package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/dataset"
	"example.com/parley/internal/sim"
	"example.com/parley/internal/tokens"
)

// Env is what planning needs of the process. Tests put their own in its place.
type Env struct {
	Context context.Context
	Version string
	Salt    string    // for a run without --salt
	Log     io.Writer // for the client's messages during the run

	Note           func(lines ...string)
	Getenv         func(name string) string
	OpenDataset    func(path string, options dataset.Options) (*dataset.File, error)
	LoadTokenizer  func(ctx context.Context, name, revision string) (*tokens.Tokenizer, error)
	StartSimulator func(cfg sim.Config) (url string, err error)
}

func (e Env) notef(format string, args ...any) { e.Note(fmt.Sprintf(format, args...)) }

// planner plans one spec.
type planner struct {
	Env
	givenFlags
	flags []*kong.Flag // bound to the spec's fields
}

func newPlanner(env Env, spec Flags) *planner { return &planner{env, *spec.record(), flagsOf(spec)} }

// aboveZero refuses a 0 for flags to which it would mean nothing.
func (p *planner) aboveZero(names ...string) error {
	for _, flag := range p.flags {
		if slices.Contains(names, flag.Name) && p.given(flag.Name) && flag.Target.IsZero() {
			return usagef("--%s must be above 0; give more, or leave it out", flag.Name)
		}
	}
	return nil
}

// noteUnused says why those of these flags that were given have no effect.
func (p *planner) noteUnused(reason string, names ...string) {
	for _, name := range names {
		if p.given(name) {
			p.notef("--%s has no effect: %s.", name, reason)
		}
	}
}

// inputError is a fault in the flags or the input.
type inputError struct{ error }

func usagef(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// IsInputError reports whether err is a fault in the flags or the input, found before anything was sent.
func IsInputError(err error) bool {
	return errors.As(err, new(inputError)) || errors.As(err, new(runner.InputError))
}
