// Command parley replays multi-turn chat sessions against LLM servers and reports percentiles turn by turn.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/parley/internal/bench"
	"example.com/parley/internal/render"
	"example.com/parley/session/endpoint"
)

// The exit codes are a contract with scripts.
const (
	exitFailed      = 1 // the server could not be used, too many turns failed, or a gate failed
	exitUsage       = 2 // bad flags or input; nothing was sent
	exitInterrupted = 130
)

func main() {
	log.SetOutput(io.Discard) // net/http would log what a server sends unasked, keys and all
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills at once, but not an echo of the first: timeout(1) signals its child, then its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(250*time.Millisecond, stop) })
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	call, err := parse(args, newProcess(ctx, stdout, stderr))
	if err == nil {
		err = call.run()
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		if !errors.Is(err, context.Canceled) {
			render.Note(stderr, "parley: "+err.Error())
		}
		render.Note(stderr, "parley: interrupted")
		return exitInterrupted
	case errors.Is(err, endpoint.ErrUnreachable):
		err = fmt.Errorf("%w; point --url at a running server, or try --simulate, which needs none", err)
	}
	render.Note(stderr, "parley: "+err.Error())
	if errors.As(err, new(usageError)) || errors.As(err, new(bench.InputError)) {
		return exitUsage
	}
	return exitFailed
}

// usageError is a fault in the flags or the input.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
