package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"example.com/parley/internal/wire"
)

// Reach checks that each URL, or its proxy, accepts a connection, and that the certificate of a
// server reached directly is trusted. It sends no request.
func (c *Client) Reach(ctx context.Context) error {
	for _, t := range c.targets {
		if err := c.dial(ctx, t); err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return t.connectError(c.secrets.clean(connectFailure(err).Message))
		}
	}
	return nil
}

func (c *Client) dial(ctx context.Context, t *target) error {
	proxy, err := c.proxied.Proxy(&http.Request{URL: t.generateURL})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	conn, err := c.dialer.DialContext(ctx, "tcp", wire.Address(cmp.Or(proxy, t.generateURL)))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if proxy != nil || t.generateURL.Scheme != "https" {
		return nil
	}
	tlsConfig := cmp.Or(c.proxied.TLSClientConfig, new(tls.Config)).Clone()
	tlsConfig.ServerName = cmp.Or(tlsConfig.ServerName, t.generateURL.Hostname())
	if own := tlsConfig.GetClientCertificate; own != nil || len(tlsConfig.Certificates) == 0 {
		tlsConfig.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if t.asksCertificate = true; own != nil {
				return own(request)
			}
			return new(tls.Certificate), nil
		}
	}
	if err := tls.Client(conn, tlsConfig).HandshakeContext(ctx); ctx.Err() == nil {
		return err
	}
	return nil // a slow handshake is for the requests to time
}

// Route is what it takes to reach a server, in milliseconds. Nil is a step that did not happen or failed.
// Behind a proxy, DNS and connect times are those of the proxy.
type Route struct {
	DNSMS       *float64 `json:"dns_ms"`
	ConnectMS   *float64 `json:"connect_ms"`
	TLSMS       *float64 `json:"tls_ms"`
	RoundTripMS *float64 `json:"round_trip_ms"` // the quickest answer to a request that needs no model
}

// Requests returns how many HTTP requests the Client has tried to send, of any kind.
func (c *Client) Requests() int { return int(c.requests.Load()) }

// TimeRoute opens a new connection to the first URL and sends three GET requests.
// Any status counts as an answer. It asks for two paths, as a hosted API can be slow to list its models.
func (c *Client) TimeRoute(ctx context.Context) Route {
	t := c.targets[0]
	transport := newTransport(c.dialer, c.config.TLS)
	defer transport.CloseIdleConnections()
	var timer routeTimer
	for _, path := range []string{t.base.Path + "/models", t.root() + "/health", t.base.Path + "/models"} {
		ctx, cancel := context.WithTimeout(httptrace.WithClientTrace(ctx, timer.trace()), reachTimeout)
		c.requests.Add(1)
		if response, err := transport.RoundTrip(t.newRequest(ctx, http.MethodGet, t.urlFor(path), nil)); err == nil {
			_, _ = io.CopyN(io.Discard, response.Body, maxDescription) // an error only costs the connection
			_ = response.Body.Close()
		}
		cancel()
	}
	timer.mu.Lock()
	defer timer.mu.Unlock()
	return timer.route
}

// routeTimer keeps the least time of each step. net/http calls it from several goroutines.
type routeTimer struct {
	mu    sync.Mutex
	route Route
	began map[string]time.Time
}

func (r *routeTimer) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		DNSStart:             func(httptrace.DNSStartInfo) { r.begin("dns") },
		DNSDone:              func(info httptrace.DNSDoneInfo) { r.end("dns", &r.route.DNSMS, info.Err) },
		ConnectStart:         func(_, address string) { r.begin(address) },
		ConnectDone:          func(_, address string, err error) { r.end(address, &r.route.ConnectMS, err) },
		TLSHandshakeStart:    func() { r.begin("tls") },
		TLSHandshakeDone:     func(_ tls.ConnectionState, err error) { r.end("tls", &r.route.TLSMS, err) },
		GotConn:              func(httptrace.GotConnInfo) { r.begin("request") },
		GotFirstResponseByte: func() { r.end("request", &r.route.RoundTripMS, nil) },
	}
}

func (r *routeTimer) begin(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began == nil {
		r.began = map[string]time.Time{}
	}
	r.began[step] = time.Now()
}

func (r *routeTimer) end(step string, least **float64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if took := ms(time.Since(r.began[step])); err == nil && (*least == nil || *took < **least) {
		*least = took
	}
}
