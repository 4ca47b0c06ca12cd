package sim

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestListen(t *testing.T) {
	c := Default()
	c.MaxBatch = 1
	s, err := Listen("127.0.0.1:0", c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	open := func(method, path, body string) io.ReadCloser {
		t.Helper()
		req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", path, resp, err)
		}
		return resp.Body
	}
	want := func(body io.ReadCloser, text string) {
		t.Helper()
		defer func() { _ = body.Close() }()
		if got, err := io.ReadAll(body); err != nil || !strings.Contains(string(got), text) {
			t.Errorf("got %s (%v), want %q in it", got, err, text)
		}
	}
	want(open("GET", "/health", ""), "")
	want(open("GET", "/v1/models", ""), `"max_model_len":131072`)

	// This stream would hold the only slot for 20 minutes, were its hanging up missed.
	endless := open("POST", "/v1/chat/completions", chatBody(120_000, "a"))
	if _, err := endless.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_ = endless.Close()
	want(open("POST", "/v1/chat/completions", chatBody(2, "b")), "[DONE]")

	cut := open("POST", "/v1/chat/completions", chatBody(120_000, "a"))
	defer func() { _ = cut.Close() }()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(cut); err == nil {
		t.Error("a stream outlived Close")
	}
}
