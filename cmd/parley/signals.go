package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// catchSignals returns a context that ends on Ctrl-C, SIGTERM or a hang-up.
func catchSignals() context.Context {
	// A write to a closed pipe must fail rather than kill: a dropped login closes the pipes of a run with results to save.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Under nohup, hang-ups are ignored already. They stay caught to the end, since both the shell and the kernel send one.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	// A second signal kills at once, but not an echo of the first: timeout(1) signals its child, then its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(250*time.Millisecond, stop) })
	return ctx
}
