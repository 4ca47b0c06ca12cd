package sim

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	json "github.com/goccy/go-json"
)

// A handler serves the routes of one simulator.
type handler struct {
	engine   *engine
	requests atomic.Uint64
}

// New returns a simulator with an empty cache. It starts no goroutine.
// It panics if c fails [Config.Check].
func New(c Config) http.Handler {
	if err := c.Check(); err != nil {
		panic("sim: " + err.Error())
	}
	h := &handler{engine: newEngine(c)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, new(chatRequest)) })
	mux.HandleFunc("POST /v1/completions", func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, new(completionRequest)) })
	mux.HandleFunc("POST /v1/responses", func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, new(responsesRequest)) })
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, new(messagesRequest)) })
	mux.HandleFunc("GET /v1/models", h.models)
	mux.HandleFunc("GET /metrics", h.metrics)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	return mux
}

// Server is a simulator that listens on a TCP port.
type Server struct {
	URL string // such as http://127.0.0.1:8000

	http *http.Server
	done chan struct{}
}

// Listen serves a new simulator on addr, such as "127.0.0.1:0" for any free port.
func Listen(addr string, c Config) (*Server, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the simulator: %w", err)
	}
	reach := *listener.Addr().(*net.TCPAddr)
	if reach.IP.IsUnspecified() {
		reach.IP = net.IPv4(127, 0, 0, 1)
	}
	s := &Server{
		URL:  "http://" + reach.String(),
		http: &http.Server{Handler: New(c), ReadHeaderTimeout: time.Minute},
		done: make(chan struct{}),
	}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(evictingListener{listener, s.http}) // It always returns an error, which is ErrServerClosed after Close.
	}()
	return s, nil
}

// evictingListener closes idle connections when it has no file descriptor for a new one, which would otherwise wait for ever.
type evictingListener struct {
	net.Listener
	server *http.Server
}

func (l evictingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if errors.Is(err, syscall.EMFILE) {
		l.server.SetKeepAlivesEnabled(false) // This closes the idle connections.
		l.server.SetKeepAlivesEnabled(true)
	}
	return conn, err
}

// Close frees the port and cuts the requests in flight.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.done
	return err
}

func (h *handler) models(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, fmt.Sprintf(
		`{"object":"list","data":[{"id":%s,"object":"model","owned_by":"parley-simulator","max_model_len":%d}]}`,
		quote(h.engine.Model), h.engine.ContextWindow))
}

// badRequest answers with status 400, in the shape of vLLM's errors.
func badRequest(w http.ResponseWriter, err error) {
	writeJSON(w, http.StatusBadRequest, `{"error":{"message":`+quote(err.Error())+`,"type":"BadRequestError","code":400}}`)
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, body) // It fails only if the client has gone.
}

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics answers in Prometheus's text format, under vLLM's names.
func (h *handler) metrics(w http.ResponseWriter, _ *http.Request) {
	e := h.engine
	var c counts
	var usage float64
	e.locked(func() { c, usage = e.counts, e.cache.usage() })

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	write := func(name, kind string, value float64) {
		_, _ = fmt.Fprintf(w, "# TYPE vllm:%[1]s %[2]s\nvllm:%[1]s{model_name=\"%[3]s\"} %[4]s\n",
			name, kind, labelEscaper.Replace(e.Model), strconv.FormatFloat(value, 'f', -1, 64))
	}
	write("num_requests_waiting", "gauge", float64(c.waiting))
	write("num_requests_running", "gauge", float64(c.running))
	write("kv_cache_usage_perc", "gauge", usage)
	write("prefix_cache_queries_total", "counter", float64(c.promptTokens))
	write("prefix_cache_hits_total", "counter", float64(c.cachedTokens))
	write("prompt_tokens_total", "counter", float64(c.promptTokens))
	write("generation_tokens_total", "counter", float64(c.generatedTokens))
}
