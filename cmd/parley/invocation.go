package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/sim"
	"example.com/parley/internal/tokens"
)

// invocation is one parsed command line, with what lasts as long as its command.
type invocation struct {
	ctx            context.Context
	kong           *kong.Context
	passed         []string // the flags that stood after "--"
	stdout, stderr io.Writer
	notes          []string
	freshSalt      string
	simulators     map[sim.Config]*sim.Server
	// input, if not nil, keeps what was read of standard input, for a command that reads it more than once.
	input *bytes.Buffer

	// graceful is set by a command once it has something to save, and will stop by itself when ctx is done.
	graceful atomic.Bool
}

// run runs the command. An interrupt abandons it, unless it stops gracefully.
func (c *invocation) run() error {
	if spec, ok := c.kong.Selected().Target.Addr().Interface().(plan.Flags); ok {
		for _, step := range c.kong.Path {
			if step.Flag != nil {
				plan.MarkGiven(spec, step.Flag)
			}
		}
	}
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
		if c.graceful.Load() {
			return <-done
		}
		return c.ctx.Err()
	}
}

// note writes each line to standard error, unless it was written before.
func (c *invocation) note(lines ...string) {
	for _, line := range lines {
		if !slices.Contains(c.notes, line) {
			c.notes = append(c.notes, line)
			display.Note(c.stderr, line)
		}
	}
}

func (c *invocation) notef(format string, args ...any) {
	c.note(fmt.Sprintf(format, args...))
}

// env connects planning to this process.
func (c *invocation) env() plan.Env {
	return plan.Env{
		Context: c.ctx, Version: version(), Salt: c.freshSalt, Log: c.stderr, Note: c.note, Getenv: os.Getenv,
		OpenDataset: c.openDataset, LoadTokenizer: tokens.Load, StartSimulator: c.startSimulator,
	}
}

func (c *invocation) openDataset(path string, options dataset.Options) (*dataset.File, error) {
	options.Stdin = os.Stdin
	if c.input != nil {
		options.Stdin = io.MultiReader(bytes.NewReader(c.input.Bytes()), io.TeeReader(os.Stdin, c.input))
	}
	restore := heap.LimitGarbage(25)
	file, err := dataset.Open(path, options)
	if !heap.IsLarge() {
		restore()
	}
	return file, err
}

// startSimulator lets runs with equal settings share one simulator, as they would a real server.
func (c *invocation) startSimulator(cfg sim.Config) (url string, err error) {
	if c.simulators[cfg] == nil {
		server, err := sim.Listen("127.0.0.1:0", cfg)
		if err != nil {
			return "", err
		}
		c.simulators[cfg] = server
	}
	return c.simulators[cfg].URL, nil
}
