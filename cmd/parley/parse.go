package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/internal/render"
)

type commands struct {
	Profile profileCmd `cmd:"" help:"Run sessions against a server and report percentiles turn by turn."`
	Report  reportCmd  `cmd:"" help:"Rebuild the report of a saved run."`
	Synth   synthCmd   `cmd:"" help:"Write synthetic sessions as a native JSONL file."`
	Convert convertCmd `cmd:"" help:"Rewrite a file of sessions as native JSONL."`
	Inspect inspectCmd `cmd:"" help:"Describe a file of sessions: its format, lengths, times and ideal cache hit ratio."`
	Serve   serveCmd   `cmd:"" help:"Run the simulated server."`
}

// invocation is one parsed command line, and where it writes.
type invocation struct {
	ctx            context.Context
	kong           *kong.Context
	stdout, stderr io.Writer

	// windsDown is set by a command once it has something to save, and will stop by itself when ctx is done.
	windsDown atomic.Bool
}

// run runs the command. An interrupt abandons it, unless it winds down.
func (c *invocation) run() error {
	done := make(chan error, 1)
	go func() { done <- c.kong.Run(c) }()
	select {
	case err := <-done:
		return err
	case <-c.ctx.Done():
		if c.windsDown.Load() {
			return <-done
		}
		return c.ctx.Err()
	}
}

func parse(args []string, stdout, stderr io.Writer) (*invocation, error) {
	parser, err := kong.New(new(commands),
		kong.Name("parley"),
		kong.Description("Replay multi-turn chat sessions against an LLM server, and see how long its users wait, turn by turn.\n\n"+
			"Try it with no server: parley profile --simulate --session-concurrency 5 --session-turns-mean 3"),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.WithHyphenPrefixedParameters(true),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
		kong.KindMapper(reflect.Float64, kong.MapperFunc(decodeFloat)),
	)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, usagef("%s (see --help)", withoutSecrets(err.Error(), args))
	}
	return &invocation{kong: parsed, stdout: stdout, stderr: stderr}, nil
}

// given reports whether the command line has the flag, as opposed to leaving it at its default.
func (c *invocation) given(name string) bool {
	return slices.ContainsFunc(c.kong.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
}

// firstGiven returns the first of these flags that was given, with its dashes, or "".
func (c *invocation) firstGiven(names ...string) string {
	if i := slices.IndexFunc(names, c.given); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// aboveZero refuses a 0 for flags to which it would mean nothing.
func (c *invocation) aboveZero(names ...string) error {
	for _, flag := range c.kong.Flags() {
		if slices.Contains(names, flag.Name) && c.given(flag.Name) && flag.Target.IsZero() {
			return usagef("--%s must be above 0; give more, or leave it out", flag.Name)
		}
	}
	return nil
}

func (c *invocation) note(lines ...string) {
	for _, line := range lines {
		render.Note(c.stderr, line)
	}
}

func (c *invocation) notef(format string, args ...any) {
	c.note(fmt.Sprintf(format, args...))
}

// largestNumber is far above real use, and keeps products of flags from overflowing.
const largestNumber = 1e9

// popNumber reads a decimal number. No flag takes a negative one.
func popNumber(ctx *kong.DecodeContext) (float64, error) {
	var text string
	if err := ctx.Scan.PopValueInto("number", &text); err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0 && n <= largestNumber) {
		return 0, fmt.Errorf("%q is not a number from 0 to %d", text, int(largestNumber))
	}
	return n, nil
}

func decodeFloat(ctx *kong.DecodeContext, target reflect.Value) error {
	n, err := popNumber(ctx)
	target.SetFloat(n)
	return err
}

func decodeInt(ctx *kong.DecodeContext, target reflect.Value) error {
	n, err := popNumber(ctx)
	if err == nil && n != math.Trunc(n) {
		err = fmt.Errorf("%v is not a whole number", n)
	}
	target.SetInt(int64(n))
	return err
}

func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New(strconv.Quote(text) + " is not a duration; give one with a unit, such as 500ms, 30s or 10m")
	}
	target.SetInt(int64(d))
	return nil
}
