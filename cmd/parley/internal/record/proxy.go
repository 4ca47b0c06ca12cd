package record

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"example.com/parley/internal/llmapi"
)

// newTransport sets no timeout on a reply, because that is the client's choice.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true, // It would add Accept-Encoding and unpack the reply.
		MaxIdleConnsPerHost: 1 << 14,
		// Uvicorn and llama.cpp close a connection after five idle seconds, and a request sent just then would fail.
		IdleConnTimeout: 4 * time.Second,
	}
}

// forward passes one request to the upstream and its response back.
func (r *Recorder) forward(w http.ResponseWriter, request *http.Request) {
	// Without full duplex, net/http closes the request's body under the transport as soon as the response begins.
	// With it, the handler must close the body. A client that waits for "100 Continue" may never send one.
	_ = http.NewResponseController(w).EnableFullDuplex()
	if body := request.Body; request.Header.Get("Expect") == "" {
		defer func() { _ = body.Close() }()
	}
	var x *exchange
	switch api, _ := llmapi.ForPath(strings.TrimSuffix(request.URL.Path, "/")); {
	case api != nil && request.Method == http.MethodPost:
		if x = r.begin(api, request); x != nil {
			defer x.end() // ReverseProxy panics to cut a response short.
			request = request.WithContext(request.Context())
			request.Body = tee{request.Body, &x.request}
		}
	case api != nil && request.Header.Get("Upgrade") != "":
		r.tally.other("calls over a WebSocket pass through but are not logged; have the client use HTTP")
	default:
		r.tally.other("")
	}
	proxy := httputil.ReverseProxy{
		Rewrite: r.rewrite, Transport: r.transport, FlushInterval: -1, BufferPool: &buffers,
		ModifyResponse: func(response *http.Response) error {
			w.Header()["Content-Type"], w.Header()["Date"] = nil, nil // net/http would add them if they were missing.
			if x != nil {
				x.observe(response)
			}
			return nil
		},
		ErrorHandler: r.badGateway,
	}
	proxy.ServeHTTP(w, request)
}

// rewrite addresses a request to the upstream, and puts back what ReverseProxy took out.
func (r *Recorder) rewrite(p *httputil.ProxyRequest) {
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := p.In.Header[name]; values != nil {
			p.Out.Header[name] = values
		}
	}
	target := *r.upstream
	target.Path, target.RawPath = pathPrefix(target.Path, p.In.URL.Path), ""
	p.SetURL(&target)
}

// pathPrefix returns what goes before a request's path: the upstream's path, less the end of it that the request
// repeats. So it does not matter whether the upstream's URL, the client's or both end in /v1.
func pathPrefix(upstream, request string) string {
	upstream = strings.TrimSuffix(upstream, "/")
	for i := range len(upstream) {
		if upstream[i] == '/' && strings.HasPrefix(request+"/", upstream[i:]+"/") {
			return upstream[:i]
		}
	}
	return upstream
}

func (r *Recorder) badGateway(w http.ResponseWriter, request *http.Request, err error) {
	if errors.Is(request.Context().Err(), context.Canceled) {
		panic(http.ErrAbortHandler) // The client has hung up.
	}
	message := fmt.Sprintf("%s did not answer (%v); check --upstream", r.upstream.Host, err)
	r.tally.warnOnce("upstream", message)
	http.Error(w, "parley record: "+message, http.StatusBadGateway)
}

// bufferPool saves ReverseProxy from allocating a buffer for each response.
type bufferPool struct{ pool sync.Pool }

type buffer [16 << 10]byte

var buffers = bufferPool{sync.Pool{New: func() any { return new(buffer) }}}

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*buffer)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*buffer)(b)) }
