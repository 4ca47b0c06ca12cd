//go:build real

package real

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const modelFileName = "tiny.gguf"

// A server is a running engine.
type server struct {
	engine
	url  string
	home string // a scratch folder that holds the model
}

// client opens a connection for each request, because llama-server closes them unannounced.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// testContext ends shortly before the -timeout of go test, which would leave the servers running.
// It is the only limit on time, so that a slow machine fails no check.
func testContext(t *testing.T) context.Context {
	deadline, ok := t.Deadline()
	if !ok {
		return t.Context()
	}
	ctx, cancel := context.WithDeadline(t.Context(), deadline.Add(-15*time.Second))
	t.Cleanup(cancel)
	return ctx
}

// onEachEngine runs test against a fresh server of each kind, with a model of vocabulary v.
func onEachEngine(t *testing.T, v *vocabulary, test func(*testing.T, server)) {
	t.Helper()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) { test(t, e.start(t, v)) })
	}
}

// start returns a server that is ready, and stops it when the test ends.
func (e engine) start(t *testing.T, v *vocabulary) server {
	t.Helper()
	if os.Getenv(e.variable) == "" {
		t.Fatalf(`%s is not set: run make test-real, or set it to what "scripts/tool %s" prints`, e.variable, e.name)
	}
	port := freePort(t)
	s := server{engine: e, url: "http://127.0.0.1:" + port, home: t.TempDir()}
	modelFile := filepath.Join(s.home, modelFileName)
	must(t, os.WriteFile(modelFile, tinyModel(v), 0o600))

	exited := s.launch(t, e.args(modelFile, port))
	for !s.answers(t, e.readyPath) {
		select {
		case <-exited:
			t.Fatalf("%s ended before it was ready", e.name)
		case <-time.After(20 * time.Millisecond):
		}
	}
	if e.load != nil {
		e.load(t, s)
	}
	return s
}

// launch runs the server's process until the test ends. The channel is closed when it exits.
func (s server) launch(t *testing.T, args []string) <-chan struct{} {
	t.Helper()
	cmd := s.command(testContext(t), args...)
	// If killed outright, Ollama leaves its model's process behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	must(t, cmd.Start())

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Logf("%s: %v; its log ends:\n%s", s.name, cmd.ProcessState, log.Bytes()[max(0, log.Len()-2000):])
		}
	})
	return exited
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s server) answers(t *testing.T, path string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(testContext(t), http.MethodGet, s.url+path, nil)
	must(t, err)
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// templateTokens asks the server how many tokens its chat template adds to the prompt of a turn, from 1.
func (s server) templateTokens(t *testing.T, turn int) int {
	t.Helper()
	const oneToken = "a"
	messages := []message{{"user", oneToken}}
	for range turn - 1 {
		messages = append(messages, message{"assistant", oneToken}, message{"user", oneToken})
	}
	return s.promptTokens(t, messages) - len(messages)
}

// promptTokens asks the server for its count of a prompt. All give one when they do not stream.
func (s server) promptTokens(t *testing.T, messages []message) int {
	t.Helper()
	body, err := json.Marshal(struct {
		Model     string    `json:"model"`
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_tokens"`
	}{modelName, messages, 1})
	must(t, err)

	request, err := http.NewRequestWithContext(testContext(t), http.MethodPost, s.url+"/v1/chat/completions", bytes.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Usage struct {
			PromptTokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	must(t, json.NewDecoder(response.Body).Decode(&reply))
	if reply.Usage.PromptTokens == 0 {
		t.Fatalf("counting a prompt: %s, and no token count", response.Status)
	}
	return reply.Usage.PromptTokens
}
