package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kong"

	"example.com/parley/internal/display"
	"example.com/parley/internal/sim"
)

// invocation is one parsed command line. A command that rewrites its arguments makes more, in the same process.
type invocation struct {
	*process
	args []string
	kong *kong.Context
	// passed are the last of args: those that stood after "--".
	passed []string
}

// process is what the invocations of one command share.
type process struct {
	ctx            context.Context
	stdout, stderr io.Writer
	said           []string
	freshSalt      string
	simulators     map[sim.Config]*sim.Server
	// input, if not nil, keeps what was read of standard input, for a command that reads it more than once.
	input *bytes.Buffer

	// windsDown is set by a command once it has something to save, and will stop by itself when ctx is done.
	windsDown atomic.Bool
}

func newProcess(ctx context.Context, stdout, stderr io.Writer) *process {
	return &process{
		ctx: ctx, stdout: stdout, stderr: stderr,
		freshSalt: strings.ToLower(rand.Text()[:12]), simulators: map[sim.Config]*sim.Server{},
	}
}

func (p *process) stdin() io.Reader {
	if p.input == nil {
		return os.Stdin
	}
	return io.MultiReader(bytes.NewReader(p.input.Bytes()), io.TeeReader(os.Stdin, p.input))
}

// run runs the command. An interrupt abandons it, unless it winds down.
func (c *invocation) run() error {
	done := make(chan error, 1)
	go func() {
		err := c.kong.Run(c)
		for _, server := range c.simulators {
			_ = server.Close()
		}
		done <- err
	}()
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

// note writes each line to standard error, unless it was written before.
func (c *invocation) note(lines ...string) {
	for _, line := range lines {
		if !slices.Contains(c.said, line) {
			c.said = append(c.said, line)
			display.Note(c.stderr, line)
		}
	}
}

func (c *invocation) notef(format string, args ...any) {
	c.note(fmt.Sprintf(format, args...))
}
