package metrics

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/parley/internal/display"
)

// Flags say where to serve the metrics. They change no result, so a run folder does not keep them.
type Flags struct {
	MetricsPort *int    `placeholder:"N" help:"Serve /metrics for Prometheus on this port; 0 picks a free one."`
	MetricsHost *string `placeholder:"HOST" help:"The address of --metrics-port, by default 127.0.0.1; 0.0.0.0 opens it to other machines."`
}

// Serve serves new Metrics until stop is called, and says where on log. Without a port, the Metrics are nil.
func (f Flags) Serve(log io.Writer) (m *Metrics, stop func(), err error) {
	host := "127.0.0.1"
	switch {
	case f.MetricsPort == nil && f.MetricsHost == nil:
		return nil, func() {}, nil
	case f.MetricsPort == nil:
		return nil, nil, errors.New("--metrics-host needs a port; add --metrics-port")
	case f.MetricsHost != nil:
		host = *f.MetricsHost
	}
	if host == "" { // An unset variable must not open the port to other machines.
		return nil, nil, errors.New("--metrics-host is empty; leave it out, or give 0.0.0.0 to listen on every address")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(*f.MetricsPort)))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot serve metrics: %w; choose another --metrics-port or --metrics-host", err)
	}
	m = New()
	server := &http.Server{Handler: m.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // The run matters more than its metrics, so it goes on.
	display.Note(log, fmt.Sprintf("Serving metrics on http://%s/metrics", listener.Addr()))
	return m, func() { _ = server.Close() }, nil
}

// Handler answers GET /metrics. It does not compress, because that would take CPU from the run.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true}))
	return mux
}
