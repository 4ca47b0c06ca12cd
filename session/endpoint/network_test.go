package endpoint

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

func listen(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server
}

func listenTLS(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func trusting(server *httptest.Server) *tls.Config {
	return &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: "127.0.0.1"}
}

func connect(t *testing.T, config Config) *Client {
	if config.Models == nil {
		config.Models = []string{"m"}
	}
	c, err := New(config)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// send plays the first turn of a session, which may fail.
func send(t *testing.T, c *Client, turn dataset.Turn) session.Result {
	conv := c.Open("a")
	must(t, conv.Prepare(turn))
	return conv.Send(t.Context())
}

func kindOf(r session.Result) session.Kind {
	if r.Error == nil {
		return ""
	}
	return r.Error.Kind
}

func TestCertificates(t *testing.T) {
	server := listenTLS(t, func(w http.ResponseWriter, _ *http.Request) { write(w, say("a")+stop+done) })
	c := connect(t, Config{URLs: []string{server.URL}})
	_, err := c.Preflight(t.Context())
	equal(t, errors.Is(err, ErrUnreachable), false)
	for _, message := range []string{fmt.Sprint(err), send(t, c, ask()).Error.Message} {
		equal(t, strings.Contains(message, "--ca-cert") && strings.Contains(message, "--insecure"), true)
	}
	for _, tlsConfig := range []*tls.Config{trusting(server), {InsecureSkipVerify: true}} {
		_, err := connect(t, Config{URLs: []string{server.URL}, TLS: tlsConfig}).Preflight(t.Context())
		must(t, err)
	}
	plain := strings.Replace(listen(t, http.NotFound).URL, "http", "https", 1)
	equal(t, fmt.Sprint(connect(t, Config{URLs: []string{plain}}).Reach(t.Context())), plain+": "+notTLSMessage)
}

// TestProxy runs in a process of its own, because net/http reads the proxy variables only once.
func TestProxy(t *testing.T) {
	if os.Getenv("PARLEY_TEST_PROXY") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProxy$")
		child.Env = append(os.Environ(), "PARLEY_TEST_PROXY=1", "NO_PROXY=", "no_proxy=")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	const prefill, tunnelling = 20 * time.Millisecond, 30 * time.Millisecond
	answer := func(w http.ResponseWriter, _ *http.Request) {
		write(w, frame(`{"role":"assistant"}`))
		time.Sleep(prefill)
		write(w, say("a")+stop+done)
	}
	secure := listenTLS(t, answer)
	proxy := listen(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, r.URL.Hostname(), "model.invalid")
		if r.Method != http.MethodConnect {
			answer(w, r)
			return
		}
		time.Sleep(tunnelling)
		tunnel(w, secure.Listener.Addr().String())
	})
	t.Setenv("HTTP_PROXY", proxy.URL)
	t.Setenv("HTTPS_PROXY", proxy.URL)
	for url, setup := range map[string]time.Duration{"http://model.invalid": 0, "https://model.invalid": tunnelling} {
		c := connect(t, Config{URLs: []string{url}, TLS: trusting(secure)})
		must(t, c.Reach(t.Context()))
		began := time.Now()
		r := play(t, c.Open("a"), ask())
		if *r.TTFTMS < *ms(prefill) || *r.ConnectMS < *ms(setup) || *r.TTFTMS > *ms(time.Since(began) - setup) {
			t.Errorf("%s: TTFT %v, connect %v", url, *r.TTFTMS, *r.ConnectMS)
		}
		equal(t, r.ReadLagMS != nil, c.Clock() == "kernel")
	}
}

func tunnel(w http.ResponseWriter, address string) {
	far, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	near, _, _ := w.(http.Hijacker).Hijack()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
	_ = near.Close()
}

func TestRedirectIsNotFollowed(t *testing.T) {
	var visits atomic.Int32
	other := listen(t, func(http.ResponseWriter, *http.Request) { visits.Add(1) })
	for _, status := range []int{302, 307, 308} {
		server := listen(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL+"?k=v", status) })
		_, err := connect(t, Config{URLs: []string{server.URL}, APIKey: "sk-secret"}).Preflight(t.Context())
		equal(t, strings.Contains(fmt.Sprint(err), `redirected to "`+other.URL+`"`), true)
	}
	equal(t, visits.Load(), 0)
}

func TestEveryURLIsPairedWithEveryModel(t *testing.T) {
	for _, size := range [][2]int{{2, 2}, {2, 3}, {4, 2}, {2, 4}, {1, 3}} {
		names := []string{"a", "b", "c", "d"}
		c, pairs := connect(t, Config{URLs: names[:size[0]], Models: names[:size[1]]}), map[string]bool{}
		for range size[0] * size[1] {
			conv := c.Open("").(*conversation)
			pairs[conv.target.name+conv.model] = true
		}
		equal(t, len(pairs), size[0]*size[1])
	}
}

func TestEndlessReplies(t *testing.T) {
	const brief, ample = 50 * time.Millisecond, time.Minute
	block := strings.Repeat("a", 1<<16)
	for name, c := range map[string]struct {
		opening, again string
		timeout        time.Duration
		kind           session.Kind
	}{
		"comments":     {"", ": ping\n\n", brief, session.KindTimeout},
		"white space":  {"", " \n", brief, session.KindTimeout},
		"empty frames": {"", say(""), brief, session.KindTimeout},
		"one line":     {"data: ", block, ample, session.KindBadResponse},
		"one event":    {"", "data: " + block[:1000] + "\n", ample, session.KindBadResponse},
		"one object":   {`{"id":"`, block, ample, session.KindBadResponse},
	} {
		t.Run(name, func(t *testing.T) {
			m := serve(t, Config{Timeout: c.timeout}, func(w http.ResponseWriter, q request) {
				for write(w, c.opening); q.http.Context().Err() == nil; {
					write(w, c.again)
				}
			})
			equal(t, kindOf(send(t, m.Client, ask())), c.kind)
		})
	}
}

func TestEndlessTokens(t *testing.T) {
	m := serve(t, Config{}, func(w http.ResponseWriter, q request) {
		for q.http.Context().Err() == nil {
			write(w, say(strings.Repeat("a", 1<<10)))
		}
	})
	x := &exchange{target: m.targets[0], body: []byte("{}")}
	x.reply.Content = make([]byte, 64<<20-1<<16, 65<<20) // Streaming all 64 MiB would take seconds.
	m.do(t.Context(), x)
	equal(t, *x.failure, session.Failure{Kind: session.KindBadResponse, Message: "the reply is over the limit of 64 MiB"})
}
