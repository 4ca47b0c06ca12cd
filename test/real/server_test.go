//go:build real

package real

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

const modelFileName = "tiny.gguf"

// A server is a running engine.
type server struct {
	*harness.Sandbox
	engine
	url string
	key string // the API key, if it wants one
}

// client opens a connection for each request, because llama-server closes them unannounced.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// onEachEngine runs test against a fresh server of each kind, with a model of vocabulary v.
func onEachEngine(t *testing.T, v *vocabulary, test func(*testing.T, server)) {
	t.Helper()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) { test(t, e.start(t, v)) })
	}
}

// toolPath returns the program of scripts/tool that an environment variable names.
func toolPath(t *testing.T, variable, tool string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Fatalf(`%s is not set: run make test-real or make validate, or set it to what "scripts/tool %s" prints`, variable, tool)
	}
	return path
}

// start returns a server that is ready, and stops it when the test ends.
func (e engine) start(t *testing.T, v *vocabulary) server {
	t.Helper()
	return e.startOn(t, v, harness.FreePorts(t, 1)[0])
}

// startOn is start on a given port.
func (e engine) startOn(t *testing.T, v *vocabulary, port string) server {
	t.Helper()
	program := toolPath(t, e.variable, e.name)
	s := server{Sandbox: harness.NewSandbox(t), engine: e, url: "http://127.0.0.1:" + port}
	s.Env = append(s.Env, "TMPDIR="+s.Dir, "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
		"OLLAMA_HOST="+s.url, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(window))
	modelFile := s.Write(t, modelFileName, string(randomModel(v, cmp.Or(e.model, tiny))))
	s.Daemon(t, program, e.args(modelFile, port)...)
	s.await(t, e.name, e.readyPath)
	if e.load != nil {
		e.load(t, s)
	}
	return s
}

// await returns once path answers 200.
func (s server) await(t *testing.T, name, path string) {
	t.Helper()
	s.Await(t, name, func() bool {
		response, err := s.request(path, "")
		if err != nil {
			return false
		}
		_ = response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

// request posts a JSON body to the server, or sends a GET if the body is empty.
func (s server) request(path, body string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(s.Ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.key != "" {
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	return client.Do(request)
}

// templateTokens asks the server how many tokens its chat template adds to the prompt of a turn, from 1.
func (s server) templateTokens(t *testing.T, turn int) int {
	t.Helper()
	const oneToken = "a"
	messages := []harness.Message{{Role: "user", Content: oneToken}}
	for range turn - 1 {
		messages = append(messages, harness.Message{Role: "assistant", Content: oneToken}, messages[0])
	}
	return s.promptTokens(t, messages) - len(messages)
}

// promptTokens asks the server for its count of a prompt. All give one when they do not stream.
func (s server) promptTokens(t *testing.T, messages []harness.Message) int {
	t.Helper()
	body, err := json.Marshal(struct {
		Model     string            `json:"model"`
		Messages  []harness.Message `json:"messages"`
		MaxTokens int               `json:"max_tokens"`
	}{modelName, messages, 1})
	harness.Must(t, err)

	response, err := s.request("/v1/chat/completions", string(body))
	harness.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Usage struct {
			PromptTokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	harness.Must(t, json.NewDecoder(response.Body).Decode(&reply))
	if reply.Usage.PromptTokens == 0 {
		t.Fatalf("counting a prompt: %s, and no token count", response.Status)
	}
	return reply.Usage.PromptTokens
}
