//go:build real

package real

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// modelName is the model of GenAI-Perf's tutorial. The tiny model is served under its name.
const modelName = "TinyLlama/TinyLlama-1.1B-Chat-v1.0"

// An engine is a kind of inference server.
type engine struct {
	name      string
	variable  string // of the environment; holds the program's path
	readyPath string // answers 200 once the model is loaded
	command   func(program, modelFile, port string) *exec.Cmd
}

var engines = []engine{
	{name: "llama-server", variable: "LLAMA_SERVER", readyPath: "/health", command: llamaServer},
}

func llamaServer(program, modelFile, port string) *exec.Cmd {
	const slots = 4
	return exec.Command(program, "--model", modelFile, "--alias", modelName,
		"--host", "127.0.0.1", "--port", port, "--threads", "1", "--threads-batch", "1",
		"--parallel", strconv.Itoa(slots), "--ctx-size", strconv.Itoa(slots*contextLength),
		"--offline", "--no-webui")
}

// A server is a running engine.
type server struct{ url string }

// client opens a connection for each request, because llama-server closes them unannounced.
var client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// onEachEngine runs test against a fresh server of each kind, with a model of vocabulary v.
func onEachEngine(t *testing.T, v *vocabulary, test func(*testing.T, server)) {
	t.Helper()
	modelFile := filepath.Join(t.TempDir(), "tiny.gguf")
	must(t, os.WriteFile(modelFile, tinyModel(v), 0o600))
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) { test(t, e.start(t, modelFile)) })
	}
}

// start returns a server that is ready, and stops it when the test ends.
func (e engine) start(t *testing.T, modelFile string) server {
	t.Helper()
	program := os.Getenv(e.variable)
	if program == "" {
		t.Fatalf("%s is not set: set it to the path of %s, or run make test-real", e.variable, e.name)
	}
	port := freePort(t)
	cmd := e.command(program, modelFile, port)
	cmd.Env = append(cmd.Environ(), "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	must(t, cmd.Start())

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", e.name, log.Bytes()[max(0, log.Len()-2000):])
		}
	})

	s := server{url: "http://127.0.0.1:" + port}
	timeout := time.After(time.Minute)
	for !s.answers(e.readyPath) {
		select {
		case <-exited:
			t.Fatalf("%s ended before it was ready: %v", e.name, cmd.ProcessState)
		case <-timeout:
			t.Fatalf("%s was not ready within a minute", e.name)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return s
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s server) answers(path string) bool {
	response, err := client.Get(s.url + path)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// templateTokens asks the server how many tokens its chat template adds to the prompt of a turn, from 1.
func (s server) templateTokens(t *testing.T, turn int) int {
	t.Helper()
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	const oneToken = "a"
	messages := []message{{"user", oneToken}}
	for range turn - 1 {
		messages = append(messages, message{"assistant", oneToken}, message{"user", oneToken})
	}
	body, err := json.Marshal(struct {
		Model     string    `json:"model"`
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_tokens"`
	}{modelName, messages, 1})
	must(t, err)

	response, err := client.Post(s.url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Usage struct {
			PromptTokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	must(t, json.NewDecoder(response.Body).Decode(&reply))
	if reply.Usage.PromptTokens == 0 {
		t.Fatalf("measuring the chat template: %s, and no token count", response.Status)
	}
	return reply.Usage.PromptTokens - len(messages)
}
