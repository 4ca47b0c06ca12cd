package endpoint

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

func mentions(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q does not say %q", text, want)
	}
}

func TestDroppedRequestIsNotResent(t *testing.T) {
	t.Parallel()
	var n atomic.Int32
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) {
		if n.Add(1) == 2 {
			time.Sleep(time.Second)
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, say("a")+stop) // with a length, so the connection is free at once
	})
	play(t, m.Open("a"), ask())
	r := send(t, m.Client, ask())
	equal(t, kindOf(r), session.KindConnect)
	equal(t, r.Resent, false)
	equal(t, len(m.seen()), 2)
}

// The server answers on the headers, and then neither reads nor closes.
func TestEarlyAnswer(t *testing.T) {
	t.Parallel()
	large := make([]byte, 16<<20) // more than the sockets buffer
	for answer, want := range map[string]session.Failure{
		"413 Too Large\r\nContent-Length: 3\r\n\r\nbig":            {Kind: session.KindHTTP, HTTPStatus: 413, Message: "big"},
		"413 Too Large\r\n\r\nendless":                             {Kind: session.KindHTTP, HTTPStatus: 413, Message: "endless"},
		"200 OK\r\nContent-Length: 15\r\n\r\n" + `{"error":"big"}`: {Kind: session.KindServerError, Message: "big"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = http.ReadRequest(bufio.NewReader(conn))
				_, _ = io.WriteString(conn, "HTTP/1.1 "+answer)
				<-t.Context().Done()
				_ = conn.Close()
			}
		}()
		const timeout = 30 * time.Second
		c := connect(t, Config{URLs: []string{listener.Addr().String()}, Timeout: timeout}).Open("a").(*conversation)
		must(t, c.Prepare(ask()))
		c.next.body = large
		r := c.Send(t.Context())
		equal(t, *r.Error, want)
		equal(t, r.Ended.Sub(r.Sent) < timeout/2, true)
	}
}

func TestLargeRequestsShareAConnection(t *testing.T) {
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) { _, _ = io.WriteString(w, say("a")+stop) })
	c := m.Open("a")
	for range 3 {
		play(t, c, ask(dataset.Part{Tokens: 50_000}))
	}
	equal(t, m.seen()[2].http.RemoteAddr, m.seen()[0].http.RemoteAddr)
}

func TestRefusalWithAnotherStatus(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status    int
		message   string
		ignoreEOS bool
	}{
		"inside a 200":        {200, "min_tokens is not supported", true},
		"inside a 200, vague": {200, "not supported", false},
		"as a 500":            {500, "min_tokens is not supported", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := serve(t, Config{}, func(w http.ResponseWriter, q request) {
				if !strings.Contains(q.raw, "min_tokens") {
					engine{}.answer(w, q)
					return
				}
				w.WriteHeader(c.status)
				write(w, `data: {"error":{"message":"`+c.message+`","code":400}}`+"\n\n"+done)
			})
			server, err := m.Preflight(t.Context())
			must(t, err)
			equal(t, server.ForcesOutput, c.ignoreEOS)
			turn := ask()
			turn.Output = 9
			play(t, m.Open("a"), turn)
		})
	}
}

func TestForcedReplyThatBreaksTheParser(t *testing.T) {
	const complaint = "Unexpected token 200002 while expecting start token 200006"
	for _, force := range []bool{true, false} {
		m := serve(t, Config{NoForceOutput: !force}, func(w http.ResponseWriter, q request) {
			if q.MaxTokens < 1000 {
				engine{}.answer(w, q)
				return
			}
			write(w, say("a")+`data: {"error":{"message":"`+complaint+`"}}`+"\n\n")
		})
		_, err := m.Preflight(t.Context())
		must(t, err)
		turn := ask()
		turn.Output = 1024
		message := send(t, m.Client, turn).Error.Message
		mentions(t, message, complaint)
		equal(t, strings.Contains(message, "--no-force-output-length"), force)
	}
}

func TestAzureKey(t *testing.T) {
	for _, c := range []struct{ url, path, want string }{
		{"h/openai/deployments/d?api-version=1", "", "k"},
		{"h", "openai/deployments/d/chat/completions", "k"},
		{"https://r.openai.azure.com/openai/v1", "", "k"},
		{"h/openai/v1", "", ""},
	} {
		header := connect(t, Config{URLs: []string{c.url}, Path: c.path, APIKey: "k"}).targets[0].header
		equal(t, header.Get("api-key"), c.want)
		equal(t, header.Get("Authorization"), "Bearer k")
	}
}

func TestClientCertificate(t *testing.T) {
	answer := func(w http.ResponseWriter, _ *http.Request) { write(w, say("a")+stop+done) }
	anonymous := func(refuse http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if len(r.TLS.PeerCertificates) == 0 {
				refuse(w, r)
			} else {
				answer(w, r)
			}
		}
	}
	for name, c := range map[string]struct {
		tls    *tls.Config
		handle http.HandlerFunc
	}{
		"TLS 1.3":  {&tls.Config{ClientAuth: tls.RequireAnyClientCert}, answer},
		"TLS 1.2":  {&tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}, answer},
		"no alert": {&tls.Config{ClientAuth: tls.RequestClientCert}, anonymous(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })},
		"nginx": {&tls.Config{ClientAuth: tls.RequestClientCert}, anonymous(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "No required SSL certificate was sent", http.StatusBadRequest)
		})},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(c.handle)
			server.TLS, server.Config.ErrorLog = c.tls, log.New(io.Discard, "", 0)
			server.StartTLS()
			defer server.Close()
			config := Config{URLs: []string{server.URL}, TLS: trusting(server)}
			_, err := connect(t, config).Preflight(t.Context())
			mentions(t, fmt.Sprint(err), "--client-cert and --client-key")
			equal(t, errors.Is(err, ErrUnreachable), false)
			config.TLS.Certificates = server.TLS.Certificates
			_, err = connect(t, config).Preflight(t.Context())
			must(t, err)
		})
	}
}

func TestCompressedAnswers(t *testing.T) {
	compressed := func(coding string, status int, body string) *Client {
		server := listen(t, func(w http.ResponseWriter, r *http.Request) {
			equal(t, r.Header.Get("Accept-Encoding"), "identity")
			w.Header().Set("Content-Encoding", coding)
			w.WriteHeader(status)
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, body)
			_ = zipped.Close()
		})
		return connect(t, Config{URLs: []string{server.URL}, KeepText: true})
	}
	equal(t, play(t, compressed("gzip", 200, say("a")+say(" b")+stop+done).Open("a"), ask()).Text.Reply, "a b")
	equal(t, send(t, compressed("gzip", 400, `{"error":"no"}`), ask()).Error.Message, "no")
	mentions(t, send(t, compressed("br", 200, ""), ask()).Error.Message, "Content-Encoding br")
	c := compressed("gzip", 200, `{"data":[{"id":"m"}]}`)
	listed, _ := c.listModels(t.Context(), c.targets[0])
	equal(t, len(listed), 1)
}

func TestBareListOfModels(t *testing.T) {
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			write(w, `[{"id":"m","context_length":8192}]`)
		} else {
			write(w, say("a")+stop+done)
		}
	})
	found, err := connect(t, Config{URLs: []string{server.URL}, Models: []string{}}).Preflight(t.Context())
	must(t, err)
	equal(t, fmt.Sprint(found.Models, found.ContextWindow), "[m] 8192")
}

func TestWaitIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said strings.Builder
		c := &Client{config: Config{Timeout: time.Minute, Log: &said}}
		for _, wait := range []time.Duration{2 * time.Second, 40 * time.Second} {
			stop := c.logWaiting(&target{name: "http://h"})
			time.Sleep(wait)
			stop()
		}
		notes := strings.Split(strings.TrimSpace(said.String()), "\n")
		equal(t, len(notes), 2)
		mentions(t, notes[0], "http://h for 3s")
		mentions(t, notes[1], "for 33s")
	})
}

func TestStalledServerIsNamed(t *testing.T) {
	m := serve(t, Config{Timeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, q request) { <-q.http.Context().Done() })
	_, err := m.Preflight(t.Context())
	mentions(t, fmt.Sprint(err), "no whole reply within 50ms: check that its model is loaded, or raise --request-timeout")
}
