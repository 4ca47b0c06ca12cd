package endpoint

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/parley/internal/sim"
)

func TestRouteIsTimedAndEveryRequestCounted(t *testing.T) {
	var served atomic.Int64
	handler := sim.New(sim.Default())
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	client, err := New(Config{
		URLs: []string{strings.Replace(server.URL, "127.0.0.1", "localhost", 1)},
		TLS:  &tls.Config{InsecureSkipVerify: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Preflight(t.Context()); err != nil {
		t.Fatal(err)
	}
	if r := client.TimeRoute(t.Context()); r.DNSMS == nil || r.ConnectMS == nil || r.TLSMS == nil || r.RoundTripMS == nil {
		t.Errorf("got %+v, want every step timed", r)
	}
	if got, want := client.Requests(), int(served.Load()); got != want {
		t.Errorf("counted %d requests, but the server got %d", got, want)
	}
}
