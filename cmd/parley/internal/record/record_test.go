package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"example.com/parley/internal/calllog"
)

// pipes is a listener in memory, so that synctest can run the clock.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn), closed: make(chan struct{})} }

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p *pipes) Close() error   { p.once.Do(func() { close(p.closed) }); return nil }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case c := <-p.conns:
		return c, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.closed:
		return nil, syscall.ECONNREFUSED
	}
}

// disk is a log that can be full or stuck.
type disk struct {
	mutex sync.Mutex
	lines []string
	err   error
	stuck chan struct{}
}

func (d *disk) Close() error { return nil }

func (d *disk) writeLine(line []byte) error {
	if d.stuck != nil {
		<-d.stuck
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.err == nil {
		d.lines = append(d.lines, string(line))
	}
	return d.err
}

// rig is a client, a recorder and an upstream.
type rig struct {
	*Recorder
	t           *testing.T
	disk        *disk
	front, back *pipes
	client      *http.Transport
}

func withRig(t *testing.T, upstream http.HandlerFunc, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, disk: new(disk), front: newPipes(), back: newPipes()}
		r.Recorder = newRecorder(Config{Upstream: &url.URL{Scheme: "http", Host: "upstream"}, Warn: func(string) {}}, r.disk)
		r.transport.Proxy, r.transport.DialContext = nil, r.back.dial
		r.client = &http.Transport{DialContext: r.front.dial, DisableCompression: true}
		server := &http.Server{Handler: upstream}
		go func() { _ = server.Serve(r.back) }()
		go func() { _ = r.Serve(t.Context(), r.front) }()
		defer func() { _ = server.Close() }()
		defer r.Close()
		test(r)
	})
}

// open sends a request with headers given as names and values in turn.
func (r *rig) open(target, body string, header ...string) *http.Response {
	request, _ := http.NewRequest(http.MethodPost, "http://proxy"+target, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	response, err := r.client.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

func (r *rig) post(target, body string, header ...string) string {
	response := r.open(target, body, header...)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Error(err) // Not Fatal, as a test may call this from another goroutine.
	}
	return string(reply)
}

// calls returns the log as it is with no time passed.
func (r *rig) calls(want int) []calllog.Call {
	synctest.Wait()
	if len(r.disk.lines) != want {
		r.t.Fatalf("the log has %d calls, want %d: %+v", len(r.disk.lines), want, r.tally.summary())
	}
	calls := make([]calllog.Call, want)
	for i, line := range r.disk.lines {
		if err := json.Unmarshal([]byte(line), &calls[i]); err != nil || !opensRecording([]byte(line)) {
			r.t.Fatalf("%s: %v", line, err)
		}
	}
	return calls
}

const (
	chatPath    = "/v1/chat/completions"
	chatRequest = `{"model":"m","user":"secret","messages":[{"role":"user","content":"secret question"}]}`
	chatReply   = `{"choices":[{"message":{"content":"secret answer"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`
)

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, body)
	}
}

// stream sends a frame each second.
func stream(frames ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for _, frame := range frames {
			time.Sleep(time.Second)
			_, _ = fmt.Fprintf(w, "data: %s\n\n", frame)
			w.(http.Flusher).Flush()
		}
	}
}

func TestTrafficIsUnchanged(t *testing.T) {
	const target = "/any//route%2Fx?a=1;b=%zz"
	upstream := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		want := http.Header{"User-Agent": {"app"}, "X-Forwarded-For": {"client"}, "X-Two": {"a", "b"}, "Content-Length": {"2"}}
		if r.RequestURI != target || string(body) != "\x00\xff" || !reflect.DeepEqual(r.Header, want) {
			t.Errorf("the upstream got %s %v %q", r.RequestURI, r.Header, body)
		}
		w.Header()["Date"], w.Header()["Content-Type"], w.Header()["Location"] = nil, nil, []string{"/elsewhere"}
		w.WriteHeader(http.StatusTemporaryRedirect)
		_, _ = io.WriteString(w, "<html>")
	}
	withRig(t, upstream, func(r *rig) {
		response := r.open(target, "\x00\xff", "User-Agent", "app", "X-Forwarded-For", "client", "X-Two", "a", "X-Two", "b")
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		want := http.Header{"Location": {"/elsewhere"}, "Content-Length": {"6"}}
		if response.StatusCode != http.StatusTemporaryRedirect || string(body) != "<html>" || !reflect.DeepEqual(response.Header, want) {
			t.Errorf("the client got %s %v %q", response.Status, response.Header, body)
		}
		r.calls(0)
	})
}

func TestEveryAPI(t *testing.T) {
	const (
		chatUsage     = `"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}`
		responseUsage = `"usage":{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}`
		messageUsage  = `"usage":{"input_tokens":5,"cache_read_input_tokens":4,"output_tokens":2}`
	)
	for _, c := range []struct {
		path, request, whole string
		frames               []string // the second has the first token
	}{
		{chatPath, `{"messages":[{"role":"assistant","content":"a","tool_calls":[{"function":{"name":"f","arguments":"{\"x\":1}"}}]}]}`,
			`{"choices":[{"message":{"content":"a","tool_calls":[{"function":{"name":"f","arguments":"{\"x\": 1}"}}]},"finish_reason":"stop"}],` + chatUsage + `}`,
			[]string{`{"choices":[{"delta":{"role":"assistant"}}]}`, `{"choices":[{"delta":{"content":"a"}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{\"x\""}}]}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":": 1}"}}]},"finish_reason":"stop"}],` + chatUsage + `}`}},
		{"/v1/completions", `{"prompt":"q"}`, `{"choices":[{"text":"a","finish_reason":"stop"}],` + chatUsage + `}`,
			[]string{`{"choices":[]}`, `{"choices":[{"text":"a","finish_reason":"stop"}],` + chatUsage + `}`, `[DONE]`}},
		{"/v1/responses", `{"input":[{"role":"assistant","content":"a"}]}`,
			`{"status":"completed","output":[{"type":"message","content":[{"text":"a"}]}],` + responseUsage + `}`,
			[]string{`{"type":"response.created"}`, `{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.completed","response":{` + responseUsage + `}}`}},
		{"/v1/messages?beta=true", `{"messages":[{"role":"assistant","content":[{"type":"tool_use","name":"f","input":{"x":1}}]}]}`,
			`{"content":[{"type":"tool_use","name":"f","input":{"x": 1}}],"stop_reason":"tool_use",` + messageUsage + `}`,
			[]string{`{"type":"message_start","message":{` + messageUsage + `}}`, `{"content_block":{"type":"tool_use","name":"f","input":{}}}`,
				`{"delta":{"partial_json":"{\"x\": 1}"}}`, `{"delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":2}}`, `{"type":"message_stop"}`}},
	} {
		check := func(r *rig) calllog.Call {
			call := r.calls(1)[0]
			if call.PromptTokens != 9 || call.OutputTokens != 2 || *call.CachedTokens != 4 || call.Estimated || call.Failed {
				t.Errorf("%s: %+v", c.path, call)
			}
			if copied := call.Prompt[0]; copied.Role == "assistant" && copied.Hash != call.Reply.Hash {
				t.Errorf("%s: the reply and its copy differ: %+v", c.path, call)
			}
			return call
		}
		withRig(t, answer(c.whole), func(r *rig) {
			if r.post(c.path, c.request); !check(r).FirstToken.IsZero() {
				t.Errorf("%s: a whole reply has a first token", c.path)
			}
		})
		withRig(t, stream(c.frames...), func(r *rig) {
			start, response := time.Now(), r.open(c.path, c.request)
			defer func() { _ = response.Body.Close() }()
			for n, lines := 0, bufio.NewScanner(response.Body); lines.Scan(); n++ {
				if due := time.Duration(n/2+1) * time.Second; time.Since(start) != due {
					t.Errorf("%s: line %d came after %s, want %s", c.path, n, time.Since(start), due)
				}
			}
			call := check(r)
			if !call.Start.Equal(start) || call.FirstToken.Sub(start) != 2*time.Second || !call.End.Equal(time.Now()) {
				t.Errorf("%s: times %+v", c.path, call)
			}
		})
	}
}

func TestLongStream(t *testing.T) {
	frames := make([]string, 3*batchSize/40)
	for i := range frames {
		frames[i] = `{"choices":[{"delta":{"content":" the"}}]}`
	}
	withRig(t, stream(append(frames, `{"choices":[{"finish_reason":"stop"}]}`)...), func(r *rig) {
		r.post(chatPath, chatRequest)
		// The prompt is two words, in one message of a template.
		if call := r.calls(1)[0]; !call.Estimated || call.OutputTokens != len(frames) || call.PromptTokens != 2+4+3 || call.Prompt[0].JSON != nil {
			t.Errorf("%+v", call)
		}
		if !r.memory.TryAcquire(maxMemory) {
			t.Fatal("the call still holds memory")
		}
		r.memory.Release(maxMemory)
	})
}

func TestSecretsAreNotLogged(t *testing.T) {
	withRig(t, answer(chatReply), func(r *rig) {
		r.post(chatPath+"?key=secret", chatRequest, "Authorization", "Bearer secret", "X-Session-Id", "secret")
		r.post(chatPath, `{"messages":"secret","metadata":{"user_id":"user_secret_session_secret"}}`)
		calls := r.calls(2)
		if log := strings.Join(r.disk.lines, ""); strings.Contains(log, "secret") || strings.Contains(log, string(r.parser.Key)) {
			t.Error(log)
		}
		if calls[0].Session == "" || calls[0].Session != calls[1].Session || calls[0].ID == calls[1].ID {
			t.Errorf("ids %+v", calls)
		}
		r.parser.KeepText = true
		r.post(chatPath, chatRequest, "X-Litellm-Trace-Id", "secret")
		if call := r.calls(3)[2]; !call.Traced || call.Session != calls[0].Session || string(call.Prompt[0].JSON)+string(call.Reply.JSON) !=
			`{"role":"user","content":"secret question"}{"role":"assistant","content":"secret answer"}` {
			t.Error(r.disk.lines[2])
		}
	})
}

func TestIDsOutlastARestart(t *testing.T) {
	var calls []calllog.Call
	for range 2 {
		withRig(t, answer(chatReply), func(r *rig) {
			r.post(chatPath, chatRequest, "X-Claude-Code-Session-Id", "s", "X-Claude-Code-Agent-Id", "a", "X-Claude-Code-Parent-Agent-Id", "p")
			calls = append(calls, r.calls(1)...)
		})
	}
	a, b := calls[0], calls[1]
	if a.Parent == "" || a.Session != b.Session || a.Agent != b.Agent || a.Parent != b.Parent || a.Prompt[0].Hash == b.Prompt[0].Hash {
		t.Errorf("want the same ids and other hashes of messages, got %+v", calls)
	}
}

func TestCompressedBodies(t *testing.T) {
	for coding, newWriter := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		pack := func(text string) string {
			var out bytes.Buffer
			w := newWriter(&out)
			_, _ = io.WriteString(w, text)
			_ = w.Close()
			return out.String()
		}
		request, reply := pack(chatRequest), pack(chatReply)
		upstream := func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) == request {
				w.Header().Set("Content-Encoding", coding)
				_, _ = io.WriteString(w, reply)
			}
		}
		withRig(t, upstream, func(r *rig) {
			if r.post(chatPath, request, "Content-Encoding", coding) != reply || r.calls(1)[0].PromptTokens != 9 {
				t.Errorf("%s: %v", coding, r.disk.lines)
			}
		})
	}
}

func TestUpgrade(t *testing.T) {
	upstream := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.CopyN(conn, conn, 4)
	}
	withRig(t, upstream, func(r *rig) {
		response := r.open("/v1/realtime", "", "Connection", "Upgrade", "Upgrade", "websocket")
		defer func() { _ = response.Body.Close() }()
		_, _ = io.WriteString(response.Body.(io.Writer), "ping")
		if echo, _ := io.ReadAll(response.Body); string(echo) != "ping" {
			t.Errorf("the echo is %q", echo)
		}
	})
}

func TestHangUpCancelsUpstream(t *testing.T) {
	canceled := false
	upstream := func(w http.ResponseWriter, r *http.Request) {
		stream(`{"choices":[{"delta":{"content":"a"}}]}`)(w, r)
		<-r.Context().Done()
		canceled = true
	}
	withRig(t, upstream, func(r *rig) {
		_ = r.open(chatPath, chatRequest).Body.Close()
		if call := r.calls(1)[0]; !canceled || !call.Failed || call.Reply != nil {
			t.Errorf("canceled %v, %+v", canceled, call)
		}
	})
}

func TestFailedCalls(t *testing.T) {
	refuse := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Encoding", "gzip")
		http.Error(w, "busy", http.StatusTooManyRequests)
	}
	withRig(t, refuse, func(r *rig) {
		if r.post(chatPath, chatRequest) != "busy\n" || !r.calls(1)[0].Failed {
			t.Error(r.disk.lines)
		}
		r.transport.CloseIdleConnections()
		_ = r.back.Close()
		if reply := r.post(chatPath, chatRequest); !strings.Contains(reply, "check --upstream") || !r.calls(2)[1].Failed {
			t.Error(reply, r.disk.lines)
		}
	})
}

func TestTrafficComesFirst(t *testing.T) {
	for _, c := range []struct {
		request, reply string
		spoil          func(*rig)
		reason         error
	}{
		{`{"messages":[`, chatReply, func(*rig) {}, errRequest},
		{chatRequest, "<html>", func(*rig) {}, errReply},
		{chatRequest, chatReply, func(r *rig) { r.disk.err = syscall.ENOSPC }, diskError(syscall.ENOSPC)},
		{chatRequest, chatReply, func(r *rig) { r.disk.stuck = make(chan struct{}) }, errSlowDisk},
		{chatRequest, chatReply, func(r *rig) { r.log.queued.Store(maxQueuedBytes) }, errSlowDisk},
		{chatRequest, chatReply, func(r *rig) { r.memory.TryAcquire(maxMemory) }, errMemory},
		{chatRequest, chatReply, func(r *rig) { r.memory.TryAcquire(maxMemory - callMemory) }, errMemory},
	} {
		withRig(t, answer(c.reply), func(r *rig) {
			c.spoil(r)
			start := time.Now()
			for range 3 {
				if reply := r.post(chatPath, c.request); reply != c.reply || time.Since(start) != 0 {
					t.Errorf("%v: got %q after %s", c.reason, reply, time.Since(start))
				}
			}
			if s := r.Close(); s.Logged != 0 || !reflect.DeepEqual(s.NotLogged, map[string]int{c.reason.Error(): 3}) {
				t.Errorf("%v: %+v", c.reason, s)
			}
			if r.disk.stuck != nil {
				close(r.disk.stuck)
			}
		})
	}
}

func TestCloseLetsCallsEnd(t *testing.T) {
	withRig(t, stream(`{}`, chatReply), func(r *rig) {
		go r.post(chatPath, chatRequest)
		synctest.Wait()
		if s := r.Close(); s.Logged != 1 || s.Failed != 0 || s.PromptTokens != 9 {
			t.Errorf("%+v", s)
		}
	})
}

func TestPathPrefix(t *testing.T) {
	for _, c := range [][3]string{
		{"", "/v1/messages", ""}, {"/v1/", "/v1/messages", ""}, {"/v1", "/messages", "/v1"}, {"/v1", "/v1beta/x", "/v1"},
		{"/openai/v1", "/v1/responses", "/openai"}, {"/openai/v1", "/openai/v1/responses", ""},
	} {
		if got := pathPrefix(c[0], c[1]); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestSessionIDs(t *testing.T) {
	for headers, want := range map[string][3]string{
		"x-claude-code-session-id=s&x-claude-code-agent-id=a&x-claude-code-parent-agent-id=p": {"s", "a", "p"},
		"session-id=s&thread-id=s":                            {"s"},
		"session_id=s&thread_id=a&x-codex-parent-thread-id=s": {"s", "a"},
		"session-id=a&thread-id=a&x-codex-parent-thread-id=s": {"s", "a"},
		"session-id=s&thread-id=a&x-codex-parent-thread-id=p": {"s", "a", "p"},
		"session-id=s&thread-id=s&x-openai-subagent=compact":  {"s"},
		"x-session-id=a&x-parent-session-id=s":                {"s", "a"},
		"x-litellm-trace-id=fresh&x-litellm-session-id=s":     {"s"},
		"x-app-session-id=s":                                  {"s"},
		"x-request-id=r":                                      {},
	} {
		header := http.Header{}
		for pair := range strings.SplitSeq(headers, "&") {
			name, value, _ := strings.Cut(pair, "=")
			header.Set(name, value)
		}
		if session, agent, parent := sessionIDs(header); [3]string{session, agent, parent} != want {
			t.Errorf("%s: got %q %q %q", headers, session, agent, parent)
		}
	}
}
