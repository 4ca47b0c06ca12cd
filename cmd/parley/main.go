// Command parley replays multi-turn chat sessions against LLM servers and reports percentiles turn by turn.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"syscall"

	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/display"
	"example.com/parley/session/endpoint"
)

// The exit codes are a contract with scripts.
const (
	exitFailed      = 1 // the server could not be used, too many turns failed, or a gate failed
	exitUsage       = 2 // bad flags or input; nothing was sent
	exitInterrupted = 130
	exitBrokenPipe  = 141 // as a shell reports SIGPIPE
)

func main() {
	log.SetOutput(io.Discard) // net/http would log what a server sends unasked, keys and all
	os.Exit(run(catchSignals(), os.Args[1:], os.Stdout, render.Console(os.Stderr)))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	call, err := parse(ctx, args, stdout, stderr)
	if err == nil {
		err = call.run()
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		if !errors.Is(err, context.Canceled) {
			display.Note(stderr, "parley: "+err.Error())
		}
		display.Note(stderr, "parley: interrupted")
		return exitInterrupted
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe // The reader has gone, as head does.
	case strings.Contains(err.Error(), syscall.EMFILE.Error()):
		err = fmt.Errorf("%w; Parley ran out of file descriptors, so raise `ulimit -n`, or lower the load", err)
	case errors.Is(err, endpoint.ErrUnreachable):
		err = fmt.Errorf("%w; point --url at a running server, or try --simulate, which needs none", err)
	}
	display.Note(stderr, "parley: "+err.Error())
	if errors.As(err, new(usageError)) || plan.IsInputError(err) {
		return exitUsage
	}
	return exitFailed
}

// usageError is a fault in the flags or the input.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
