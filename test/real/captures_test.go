//go:build real

package real

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

var captureDir = flag.String("captures", "", "write the servers' raw responses to this folder, relative to the repository")

const chatPath = "/v1/chat/completions"

// TestCapture records the responses that the tests of reply decoding replay. The package comment says how to run it.
func TestCapture(t *testing.T) {
	if *captureDir == "" {
		t.Skip("runs only with -captures")
	}
	const (
		stream = `,"stream":true,"stream_options":{"include_usage":true}`
		short  = `"max_tokens":3,`
	)
	hello, tooLong := userMessage("time"), userMessage(strings.Repeat(" time", 2*contextLength))
	start := func(e engine, prefix string) recorder {
		r := recorder{e.start(t, fullVocabulary(t)), t, prefix}
		r.capture("models", "/v1/models", "")
		r.capture("chat", chatPath, short+hello)
		r.capture("chat-stream", chatPath, short+hello+stream)
		r.capture("completions-stream", "/v1/completions", `"max_tokens":2,"prompt":"time and time"`+stream)
		r.capture("overflow-stream", chatPath, short+tooLong+stream)
		return r
	}

	start(ollama, "ollama")

	r := start(llamaServer.with("--metrics"), "llamaserver")
	r.capture("chat-stream-nousage", chatPath, short+hello+`,"stream":true`)
	r.capture("turn2-cached", chatPath, short+strings.TrimSuffix(hello, "]")+
		`,{"role":"assistant","content":" the"},{"role":"user","content":"again"}]`+stream)
	r.capture("responses-stream", "/v1/responses", `"max_output_tokens":2,"input":"time","stream":true`)
	r.capture("messages-stream", "/v1/messages", `"max_tokens":2,"stream":true,`+hello)
	// The bias makes the model emit a byte that is not UTF-8, which the server fails on after its status 200.
	r.capture("inband-error", chatPath, fmt.Sprintf(`"logit_bias":{"%d":1000},`, slices.Index(smallVocabulary().tokens, "<0x80>"))+short+hello+stream)
	r.capture("metrics", "/metrics", "")

	r = start(llamaCppPython, "llamacpppython")
	r.capture("overflow", chatPath, short+tooLong)
	// This server cuts a stream when another request arrives, so send one after the first chunks.
	response := r.send(chatPath, `"max_tokens":1000,`+hello+stream)
	defer func() { _ = response.Body.Close() }()
	body := bufio.NewReader(response.Body)
	_, err := body.Peek(600)
	harness.Must(t, err)
	r.promptTokens(t, []harness.Message{{Role: "user", Content: "time"}})
	r.save("interrupted", response, body)
}

func userMessage(text string) string {
	return fmt.Sprintf(`"messages":[{"role":"user","content":%q}]`, text)
}

// A recorder saves a server's responses in files whose names start with prefix.
type recorder struct {
	server
	t      *testing.T
	prefix string
}

func (r recorder) capture(name, path, fields string) {
	response := r.send(path, fields)
	defer func() { _ = response.Body.Close() }()
	r.save(name, response, response.Body)
}

// send posts a body with these JSON fields, or sends a GET if there are none.
// With a temperature of 0, a new capture has the same words as the last.
func (r recorder) send(path, fields string) *http.Response {
	if fields != "" {
		fields = fmt.Sprintf(`{"model":%q,"temperature":0,%s}`, modelName, fields)
	}
	response, err := r.request(path, fields)
	harness.Must(r.t, err)
	return response
}

// save writes the status line, the headers, and the body without its chunked framing.
func (r recorder) save(name string, response *http.Response, body io.Reader) {
	head, err := httputil.DumpResponse(response, false)
	harness.Must(r.t, err)
	data, err := io.ReadAll(body)
	if !errors.Is(err, io.ErrUnexpectedEOF) { // A server may hang up in mid-stream, and that is worth capturing.
		harness.Must(r.t, err)
	}
	harness.Must(r.t, os.WriteFile(filepath.Join(harness.Root, *captureDir, r.prefix+"-"+name+".http"), append(head, data...), 0o644))
}
