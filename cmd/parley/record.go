package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/cmd/parley/internal/record"
	"example.com/parley/internal/address"
	"example.com/parley/internal/display"
)

type recordCmd struct {
	Upstream string `required:"" placeholder:"URL" help:"The server to pass every request on to."`
	Output   string `short:"o" default:"traffic.jsonl" placeholder:"FILE" help:"The log to write or append to."`
	Host     string `default:"127.0.0.1" help:"The address to listen on; 0.0.0.0 opens it to other machines."`
	Port     int    `default:"9000" help:"The port to listen on; 0 picks a free one."`
	KeepText bool   `help:"Keep the messages in the log. Without it, the log has only times, counts and hashes."`

	Metrics metrics.Flags `embed:""`
}

func (*recordCmd) Help() string {
	return "Point an application at this proxy in place of its server, and press Ctrl-C when it has sent enough.\n\n" +
		"Example:\n\n  parley record --upstream localhost:8000 --port 9000 --output traffic.jsonl"
}

func (c *recordCmd) Run(call *invocation) error {
	upstream, err := address.Parse(c.Upstream)
	if err != nil {
		return usagef("--upstream: %w", err)
	}
	if upstream.User != nil {
		return usagef("--upstream has a user name or password, but the proxy adds no credentials; have the application send them")
	}
	if c.Host == "" { // An unset variable must not open the proxy to other machines.
		return usagef("--host is empty; leave it out, or give 0.0.0.0 to listen on every address")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Port)))
	if err != nil {
		return fmt.Errorf("%w; choose another --host or --port", err)
	}
	defer func() { _ = listener.Close() }()
	if isOwnAddress(upstream, listener.Addr().(*net.TCPAddr)) {
		return usagef("--upstream is the proxy's own address; give the server's, or choose another --port")
	}
	served, stop, err := c.Metrics.Serve(call.stderr)
	if err != nil {
		return usageError{err}
	}
	defer stop()
	recorder, err := record.New(record.Config{
		Upstream: upstream, Output: c.Output, KeepText: c.KeepText, Metrics: served,
		Warn: func(warning string) { display.Note(call.stderr, "parley: "+warning) },
	})
	if err != nil {
		return usageError{err}
	}
	call.graceful.Store(true)
	if recorder.Torn {
		call.notef("Removed the unfinished last line of %s.", c.Output)
	}
	if recorder.Appends {
		call.notef("Appending to %s. Each start hashes messages under a new key, so a conversation with no session id that spans two starts becomes two sessions.", c.Output)
	}
	shown := url.URL{Scheme: upstream.Scheme, Host: upstream.Host, Path: upstream.Path} // A query may hold a key.
	kept := map[bool]string{false: "without their text", true: "with their text"}[c.KeepText]
	call.notef("Logging the calls to %s in %s, %s. Press Ctrl-C to stop.", &shown, c.Output, kept)
	_, _ = fmt.Fprintf(call.stdout, "Recorder listening on http://%s\n", listener.Addr()) // Traffic does not depend on a reader.

	err = recorder.Serve(call.ctx, listener)
	if n := recorder.InFlight(); n > 0 {
		call.notef("Waiting up to %s for %s in flight. Press Ctrl-C again to stop at once.", record.DrainTimeout, display.Count(n, "call"))
	}
	summary := recorder.Close()
	lines := summary.Lines(c.Output)
	if summary.Logged > summary.Failed || recorder.Appends {
		lines = append(lines, "Replay the log with:", "  "+display.Command([]string{"parley", "profile", "--url", shown.String(), "--input-file", c.Output}))
	}
	_, printErr := fmt.Fprintln(call.stdout, strings.Join(lines, "\n"))
	return errors.Join(err, printErr)
}

// isOwnAddress reports whether the proxy would send each request to itself.
func isOwnAddress(upstream *url.URL, own *net.TCPAddr) bool {
	ip := net.ParseIP(strings.Replace(upstream.Hostname(), "localhost", "127.0.0.1", 1))
	return upstream.Port() == strconv.Itoa(own.Port) && (ip.Equal(own.IP) || ip.IsUnspecified() || ip.IsLoopback() && own.IP.IsUnspecified())
}
