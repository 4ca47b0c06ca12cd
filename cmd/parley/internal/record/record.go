// Package record is a proxy that logs the calls that pass through it.
//
// proxy.go passes traffic on and copies the bodies of calls to spools (spool.go), which never wait. Off that path,
// call.go turns the bodies into a calllog.Call, with the ids that ids.go finds, and file.go appends it to the log.
// Every call ends in tally.add (tally.go), whether it was logged or not.
package record

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/internal/calllog"
)

const (
	// maxMemory limits the bytes of all bodies that wait to be read. A call that does not fit is not logged.
	maxMemory = 256 << 20
	// callMemory is what a call is charged apart from its bodies.
	callMemory = 16 << 10
	// extraGarbage makes collections rare. On one core, each delays 500 streams by about 30 ms.
	extraGarbage = 128 << 20

	// DrainTimeout is how long Close lets the calls in flight go on, and flushTimeout how long it waits for the disk.
	DrainTimeout = 30 * time.Second
	flushTimeout = 5 * time.Second
)

// Config says what to record and where.
type Config struct {
	Upstream *url.URL
	Output   string
	KeepText bool
	Warn     func(string)     // is told the first time that each kind of problem happens
	Metrics  *metrics.Metrics // may be nil
}

// Recorder is the proxy and its log.
type Recorder struct {
	// Appends is whether the log had calls already, and Torn whether an unfinished last line was removed from it.
	Appends, Torn bool

	upstream  *url.URL
	server    *http.Server
	transport *http.Transport
	parser    calllog.Parser
	memory    *semaphore.Weighted
	cores     chan struct{} // has a place for each call whose prompt may be read at once
	counts    tokenCounts
	log       *appender
	tally     tally
}

// New opens the log. Nothing is forwarded before Serve.
func New(config Config) (*Recorder, error) {
	file, err := openLog(config.Output)
	if err != nil {
		return nil, err
	}
	r := newRecorder(config, file)
	r.Appends, r.Torn = file.appends, file.torn
	return r, nil
}

func newRecorder(config Config, out lineWriter) *Recorder {
	r := &Recorder{
		upstream:  config.Upstream,
		transport: newTransport(),
		parser:    calllog.Parser{Key: []byte(rand.Text()), KeepText: config.KeepText},
		memory:    semaphore.NewWeighted(maxMemory),
		cores:     make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
		tally:     tally{warn: config.Warn, metrics: config.Metrics},
	}
	config.Metrics.TurnsInFlight(r.InFlight)
	r.log = newAppender(out, &r.tally)
	r.server = &http.Server{Handler: http.HandlerFunc(r.forward), DisableGeneralOptionsHandler: true}
	return r
}

// Serve forwards what comes to the listener until ctx is done. Call Close afterwards.
func (r *Recorder) Serve(ctx context.Context, listener net.Listener) error {
	defer heap.AllowGarbage(extraGarbage)()
	failed := make(chan error, 1)
	go func() { failed <- r.server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("the proxy stopped accepting connections: %w", err)
	case <-ctx.Done():
		return nil
	}
}

// InFlight returns the number of calls whose replies have not ended.
func (r *Recorder) InFlight() int { return int(r.tally.inFlight.Load()) }

// Close lets the calls in flight end, writes what is left of the log, and returns what the proxy saw.
func (r *Recorder) Close() Summary {
	drain, cancel := context.WithTimeout(context.Background(), DrainTimeout)
	defer cancel()
	if r.server.Shutdown(drain) != nil {
		_ = r.server.Close()
	}
	r.transport.CloseIdleConnections()
	flush, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = r.memory.Acquire(flush, maxMemory) // Every call holds some until it is read.
	r.log.close(flushTimeout)
	return r.tally.summary()
}
