package main

import (
	"fmt"
	"net"
	"strconv"

	"example.com/parley/internal/sim"
)

type serveCmd struct {
	Host string     `default:"127.0.0.1" help:"The address to listen on; 0.0.0.0 opens it to other machines."`
	Port int        `default:"8000" help:"The port to listen on; 0 picks a free one."`
	Sim  sim.Config `embed:"" group:"Engine"`
}

func (*serveCmd) Help() string {
	return "Example:\n\n  parley serve --port 8000 --max-batch 16 --cache-tokens 50000"
}

func (c *serveCmd) Run(call *invocation) error {
	if err := c.Sim.Check(); err != nil {
		return usageError{err}
	}
	server, err := sim.Listen(net.JoinHostPort(c.Host, strconv.Itoa(c.Port)), c.Sim)
	if err != nil {
		return fmt.Errorf("%w; choose another --host or --port", err)
	}
	call.graceful.Store(true)
	defer func() { _ = server.Close() }()
	if _, err := fmt.Fprintf(call.stdout, "Simulated server listening on %s\n", server.URL); err != nil {
		return err
	}
	<-call.ctx.Done()
	return nil
}
