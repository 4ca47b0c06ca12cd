package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/replaytest"
	"example.com/parley/internal/sim"
)

func TestRoundTrip(t *testing.T) {
	dir := t.TempDir()
	log, traffic := filepath.Join(dir, "calls.jsonl"), replaytest.Traffic()
	url, stop := startRecorder(t, serialSim(t), log)
	var original []replaytest.Usage
	histories := map[int][]chatMessage{}
	for _, r := range traffic {
		history := histories[r.Session]
		if history == nil && r.System != "" {
			history = []chatMessage{{"system", r.System}}
		}
		history = append(history, chatMessage{"user", r.Text})
		reply, usage := chat(t, url, r, history)
		histories[r.Session] = append(history, chatMessage{"assistant", reply})
		original = append(original, usage)
	}
	stop()

	logged, err := os.ReadFile(log)
	must(t, err)
	for _, history := range histories {
		for _, m := range history {
			if bytes.Contains(logged, []byte(m.Content[:20])) {
				t.Fatalf("the log has text of the %s", m.Role)
			}
		}
	}

	anonymous := filepath.Join(dir, "anonymous.jsonl")
	code, stdout, stderr := parley(t, "convert", "--anonymize", log)
	if code != 0 {
		t.Fatalf("convert: exit %d: %s", code, stderr)
	}
	must(t, os.WriteFile(anonymous, []byte(stdout), 0o600))
	for _, file := range []string{log, anonymous} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			artifacts := t.TempDir()
			if code, _, stderr := parley(t, "profile", "--url", serialSim(t), "--input-file", file, "--artifact-dir", artifacts); code != 0 {
				t.Fatalf("profile: exit %d: %s", code, stderr)
			}
			folders, _ := filepath.Glob(filepath.Join(artifacts, "*"))
			replaytest.Check(t, original, folders[0])
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serialSim returns the URL of a fresh simulator. It runs one request at a time, so its cache hits do not depend on timing.
func serialSim(t *testing.T) string {
	cfg := sim.Default()
	cfg.BaseLatency, cfg.PrefillPerToken, cfg.DecodePerToken, cfg.MaxBatch = 0, 0, 100*time.Microsecond, 1
	server := httptest.NewServer(sim.New(cfg))
	t.Cleanup(server.Close)
	return server.URL
}

// startRecorder runs "parley record" in this process. The log is whole once stop has returned.
func startRecorder(t *testing.T, upstream, log string) (url string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	must(t, listener.Close())

	ctx, cancel := context.WithCancel(t.Context())
	var stderr strings.Builder
	exit := make(chan int, 1)
	go func() {
		exit <- run(ctx, []string{"record", "--upstream", upstream, "--port", port, "--output", log}, io.Discard, &stderr)
	}()
	stop = func() {
		cancel()
		if code := <-exit; code != 0 {
			t.Fatalf("record: exit %d: %s", code, &stderr)
		}
	}
	for ; len(exit) == 0; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			must(t, conn.Close())
			break
		}
	}
	if len(exit) > 0 {
		t.Fatalf("record ended at once: %s", &stderr)
	}
	return "http://" + address, stop
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// chat is a plain client of chat completions, which shares no code with Parley's.
func chat(t *testing.T, url string, r replaytest.Request, messages []chatMessage) (reply string, usage replaytest.Usage) {
	t.Helper()
	request := map[string]any{"model": sim.Default().Model, "messages": messages, "max_tokens": r.MaxTokens}
	if r.Stream {
		request["stream"], request["stream_options"] = true, map[string]bool{"include_usage": true}
	}
	body, err := json.Marshal(request)
	must(t, err)
	response, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	must(t, err)

	for line := range strings.Lines(string(body)) {
		if line = strings.TrimPrefix(line, "data: "); line[0] != '{' {
			continue
		}
		var part struct {
			Choices []struct{ Message, Delta chatMessage }
			Usage   struct {
				Prompt  int `json:"prompt_tokens"`
				Output  int `json:"completion_tokens"`
				Details struct {
					Cached int `json:"cached_tokens"`
				} `json:"prompt_tokens_details"`
			}
		}
		must(t, json.Unmarshal([]byte(line), &part))
		for _, choice := range part.Choices {
			reply += choice.Message.Content + choice.Delta.Content
		}
		usage = replaytest.Usage{Session: r.Session, Prompt: part.Usage.Prompt, Cached: part.Usage.Details.Cached, Output: part.Usage.Output}
	}
	if usage.Prompt == 0 {
		t.Fatalf("%s, and no usage: %s", response.Status, body)
	}
	return reply, usage
}
