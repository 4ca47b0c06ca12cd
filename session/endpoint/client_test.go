package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// request is a generation request as a server sees it.
type request struct {
	raw                 string
	http                *http.Request
	Messages            []struct{ Role, Content string }
	Stream              bool
	MaxTokens           int  `json:"max_tokens"`
	MaxCompletionTokens int  `json:"max_completion_tokens"`
	IgnoreEOS           bool `json:"ignore_eos"`
}

type mock struct {
	*Client
	server   *httptest.Server
	mu       sync.Mutex
	requests []request
}

func (m *mock) seen() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

// serve returns a client of a server that lists the one model "m".
func serve(t *testing.T, config Config, answer func(http.ResponseWriter, request)) *mock {
	m, mux := new(mock), http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		write(w, `{"data":[{"id":"m","max_model_len":4096}]}`)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		q := request{raw: string(body), http: r}
		if err := json.Unmarshal(body, &q); err != nil || r.ContentLength != int64(len(body)) {
			t.Errorf("bad body (%v): %s", err, body)
		}
		m.mu.Lock()
		m.requests = append(m.requests, q)
		m.mu.Unlock()
		answer(w, q)
	})
	m.server = httptest.NewServer(mux)
	t.Cleanup(m.server.Close)
	config.URLs = []string{m.server.URL}
	if config.Models == nil {
		config.Models = []string{"m"}
	}
	var err error
	m.Client, err = New(config)
	must(t, err)
	t.Cleanup(m.Close)
	return m
}

func write(w http.ResponseWriter, body string) {
	_, _ = io.WriteString(w, body)
	w.(http.Flusher).Flush()
}

func always(body string) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) { write(w, body) }
}

func ask(parts ...dataset.Part) dataset.Turn {
	return dataset.Turn{Input: []dataset.Message{{Role: "user", Parts: parts}}}
}

func play(t *testing.T, c session.Conversation, turn dataset.Turn) session.Result {
	t.Helper()
	must(t, c.Prepare(turn))
	r := c.Send(t.Context())
	if r.Error != nil {
		t.Fatal(r.Error)
	}
	return r
}

func TestHistoryAndCounts(t *testing.T) {
	m := serve(t, Config{KeepText: true}, always(say("hello")+say(" world")+stop+done))
	counts := func(r session.Result) [3]int { return [...]int{*r.NewTokens, *r.PromptTokens, *r.ReusableTokens} }
	c := m.Open("a")
	opening := ask(dataset.Part{Tokens: 1000, Key: 7}, dataset.Part{Tokens: 50})
	first := play(t, c, opening)
	equal(t, counts(first), [...]int{1050, 1050, 0})
	equal(t, first.TokenSource, session.CountedByTokenizer)

	recorded := ask(dataset.Part{Text: "hello"})
	recorded.Reply = &dataset.Message{Extra: json.RawMessage(`{"tool_calls":[{"function":{"name":"hello"}}]}`)}
	second := play(t, c, recorded)
	equal(t, counts(second), [...]int{1, 1053, 1052})
	equal(t, string(second.Text.Messages), `[{"role":"user","content":"hello"}]`)
	equal(t, counts(play(t, c, ask(dataset.Part{Tokens: 10}))), [...]int{10, 1064, 1053})
	opening.Reset = true
	equal(t, counts(play(t, c, opening)), [...]int{50, 1050, 1000}) // only its private words are new
	equal(t, counts(play(t, m.Open("b"), opening)), [...]int{1050, 1050, 1000})

	seen := m.seen()
	equal(t, len(strings.Fields(seen[0].Messages[0].Content)), 1050)
	equal(t, seen[2].Messages[0], seen[0].Messages[0])
	equal(t, seen[2].Messages[1].Content, "hello world")
	equal(t, strings.Contains(seen[2].raw, `{"role":"assistant","tool_calls":`), true)
	equal(t, len(seen[3].Messages), 1)
	same := func(name string, i int) bool { return seen[0].http.Header.Get(name) == seen[i].http.Header.Get(name) }
	equal(t, [...]bool{same("X-Session-ID", 3), same("X-Session-ID", 4), same("X-Request-ID", 1)}, [...]bool{true, false, false})
}

func TestReplyGoesBackUnchanged(t *testing.T) {
	m := serve(t, Config{}, always(say(` <é>\"\\\n\u0001 `)+stop+used(40, 9)+done))
	c := m.Open("a")
	r := play(t, c, ask(dataset.Part{Tokens: 5}))
	equal(t, [...]int{*r.PromptTokens, *r.OutputTokens}, [...]int{40, 9})
	equal(t, r.TokenSource, session.CountedByServer)
	equal(t, *play(t, c, ask(dataset.Part{Tokens: 5})).ReusableTokens, 40)
	equal(t, m.seen()[1].Messages[1].Content, " <é>\"\\\n\x01 ")
}

func TestLaterFieldsWin(t *testing.T) {
	m := serve(t, Config{Extra: json.RawMessage(`{"max_tokens":1,"seed":1,"stream":false}`)}, always(stop))
	turn := ask(dataset.Part{})
	turn.Output, turn.Extra = 7, json.RawMessage(`{"seed":2,"model":"n"}`)
	r := play(t, m.Open("a"), turn)
	equal(t, m.seen()[0].raw, `{"messages":[{"role":"user","content":""}],"stream":false,"model":"n","seed":2,"max_tokens":7}`)
	equal(t, r.Model, "n")
	equal(t, *r.MaxTokens, 7)
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, message string
		kind          session.Kind
	}{
		{429, `{"error":{"message":"slow down"}}`, "slow down", session.KindRateLimited},
		{400, `{"error":{"message":"no","code":"context_length_exceeded"}}`, "no", session.KindContextOverflow},
		{401, `{"error":"bad key sk-secret\u001b[0m"}`, "bad key *** [0m", session.KindHTTP},
		{422, `{"error":"max_new_tokens must be <= 9","error_type":"validation"}`, "max_new_tokens must be <= 9", session.KindContextOverflow},
		{400, `{"object":"error","message":"longer than the model's context length"}`, "longer than the model's context length", session.KindContextOverflow},
		{400, `{"message":"should not exceed max_num_tokens"}`, "should not exceed max_num_tokens", session.KindContextOverflow},
		{400, `{"error":{"message":"Please reduce the length"}}`, "Please reduce the length", session.KindContextOverflow},
		{498, `{"error":{"message":"full"}}`, "full", session.KindHTTP},
		{503, ``, "Service Unavailable", session.KindServerError},
	} {
		conv := serve(t, Config{APIKey: "sk-secret"}, func(w http.ResponseWriter, _ request) {
			w.WriteHeader(c.status)
			write(w, c.body)
		}).Open("a")
		must(t, conv.Prepare(ask()))
		equal(t, *conv.Send(t.Context()).Error, session.Failure{Kind: c.kind, Message: c.message, HTTPStatus: c.status})
	}
}

func TestStall(t *testing.T) {
	c := serve(t, Config{Timeout: 50 * time.Millisecond}, func(w http.ResponseWriter, q request) {
		write(w, say("a"))
		<-q.http.Context().Done()
	}).Open("a")
	must(t, c.Prepare(ask()))
	equal(t, c.Send(t.Context()).Error.Kind, session.KindTimeout)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, c.Prepare(ask()))
	equal(t, c.Send(ctx).Error.Message, "the request was cancelled")
}

func TestOpenStreamDoesNotDelayTheTurn(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) {
		write(w, say("a")+stop+done)
		<-release
	})
	equal(t, play(t, m.Open("a"), ask()).FinishReason, "stop")
}

func TestResendOnlyOnReusedConnection(t *testing.T) {
	var n atomic.Int32
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) {
		if i := n.Add(1); i == 2 || i == 4 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, say("a")+stop) // with a length, so the connection is free at once
	})
	c := m.Open("a")
	play(t, c, ask())
	equal(t, play(t, c, ask()).ConnectMS != nil, true)
	must(t, c.Prepare(ask()))
	equal(t, c.Send(t.Context()).Error.Kind, session.KindConnect)
	equal(t, len(m.seen()), 4)
}

func TestServerThatClosesAfterEachReply(t *testing.T) {
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n39\r\n"+stop+"\r\n0\r\n\r\n")
		_ = conn.Close()
	})
	for range 100 {
		c := m.Open("a")
		for range 3 {
			play(t, c, ask(dataset.Part{Tokens: 500}))
		}
	}
	equal(t, len(m.seen()), 300)
}

func TestUnreachable(t *testing.T) {
	m := serve(t, Config{}, nil)
	must(t, m.Reach(t.Context()))
	m.server.Close()
	_, err := m.Preflight(t.Context())
	equal(t, errors.Is(err, ErrUnreachable), true)
}

func TestURLs(t *testing.T) {
	for raw, want := range map[string][2]string{
		"localhost:8000":           {"http://localhost:8000", "http://localhost:8000/v1/chat/completions"},
		"https://u:pw@h/v1/?key=k": {"https://h", "https://h/v1/chat/completions?key=k"},
		"https://h/openai/deployments/d/chat/completions?api-version=1": {"https://h/openai/deployments/d", "https://h/openai/deployments/d/chat/completions?api-version=1"},
		"h/llm/v1/chat/completions":                                     {"http://h/llm", "http://h/llm/v1/chat/completions"},
		"https://h/openai/deployments/d?v=1":                            {"https://h/openai/deployments/d", "https://h/openai/deployments/d/chat/completions?v=1"},
	} {
		c, err := New(Config{URLs: []string{raw}})
		must(t, err)
		equal(t, [...]string{c.URLs()[0], c.targets[0].generateURL.String()}, want)
		c.Close()
	}
	for _, raw := range []string{"", "ftp://h", "http://u:hunter2@h:x", "h:99999"} {
		if _, err := New(Config{URLs: []string{raw}}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", raw, err)
		}
	}
}

func TestTimesComeThroughTLS(t *testing.T) {
	const prefill = 20 * time.Millisecond
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		write(w, frame(`{"role":"assistant"}`))
		time.Sleep(prefill)
		write(w, say("a")+stop+done)
	}))
	defer server.Close()
	c, err := New(Config{URLs: []string{server.URL}, Models: []string{"m"}, TLS: trusting(server)})
	must(t, err)
	defer c.Close()
	r := play(t, c.Open("a"), ask())
	if *r.TTFTMS < *ms(prefill) || r.ConnectMS == nil || (r.ReadLagMS != nil) != (c.Clock() == "kernel") {
		t.Errorf("TTFT %v, connect %v, read lag %v", *r.TTFTMS, r.ConnectMS, r.ReadLagMS)
	}
}

func TestStreamLeftOpenAfterItsFinishReasonEnds(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	m := serve(t, Config{}, func(w http.ResponseWriter, _ request) {
		write(w, say("a")+stop)
		<-release
	})
	m.finishWait = 50 * time.Millisecond
	result := play(t, m.Open("s"), ask(dataset.Part{Text: "hi"}))
	equal(t, result.Error, nil)
	equal(t, result.FinishReason, "stop")
}

const (
	stop = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func frame(delta string) string { return `data: {"id":"r1","choices":[{"delta":` + delta + "}]}\n\n" }
func say(text string) string    { return frame(`{"content":"` + text + `"}`) }

func used(prompt, output int) string {
	return fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\n", prompt, output)
}
