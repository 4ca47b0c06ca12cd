package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

// roundConfig gives parameters whose sums are easy to follow.
func roundConfig() Config {
	c := Default()
	c.BaseLatency, c.PrefillPerToken, c.DecodePerToken = 10*ms, ms, 10*ms
	c.BatchSlowdown, c.BlockSize = 0, 4
	return c
}

// chatBody is a streamed request whose messages alternate between user and assistant.
func chatBody(output int, texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], text))
	}
	return fmt.Sprintf(`{"stream":true,"stream_options":{"include_usage":true},"max_tokens":%d,"messages":[%s]}`,
		output, strings.Join(messages, ","))
}

// promptOf is a text that makes a prompt of this many tokens, with the template's 5.
func promptOf(tokens int, word string) string { return strings.Repeat(word+" ", tokens-5) }

type response struct {
	Model   string
	Choices []struct {
		Delta, Message struct{ Role, Content string }
		FinishReason   string `json:"finish_reason"`
	}
	Usage struct {
		Prompt  int `json:"prompt_tokens"`
		Output  int `json:"completion_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

// An exchange records an answer, and when each chunk of text came.
type exchange struct {
	*httptest.ResponseRecorder
	t     *testing.T
	start time.Time
	times []time.Duration
	text  string
	last  response
}

func post(ctx context.Context, t *testing.T, h http.Handler, body string) *exchange {
	x := &exchange{ResponseRecorder: httptest.NewRecorder(), t: t, start: time.Now()}
	h.ServeHTTP(x, httptest.NewRequestWithContext(ctx, "POST", "/v1/chat/completions", strings.NewReader(body)))
	return x
}

// postAfter posts in the background, and returns a function that waits for the end.
func postAfter(ctx context.Context, t *testing.T, h http.Handler, delay time.Duration, body string) func() *exchange {
	done := make(chan *exchange, 1)
	go func() {
		time.Sleep(delay)
		done <- post(ctx, t, h, body)
	}()
	return func() *exchange { return <-done }
}

func (x *exchange) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		line = strings.TrimPrefix(line, "data: ")
		if line == "\n" || line == "[DONE]\n" {
			continue
		}
		x.last = response{}
		if err := json.Unmarshal([]byte(line), &x.last); err != nil {
			x.t.Errorf("%v in %s", err, line)
		}
		for _, c := range x.last.Choices {
			if text := c.Delta.Content + c.Message.Content; text != "" {
				x.text += text
				x.times = append(x.times, time.Since(x.start))
			}
		}
	}
	return x.ResponseRecorder.Write(p)
}

func (x *exchange) wantTimes(want ...time.Duration) {
	x.t.Helper()
	if !slices.Equal(x.times, want) {
		x.t.Errorf("chunks came at %v, want %v", x.times, want)
	}
}

func (x *exchange) wantTokens(prompt, cached int) {
	x.t.Helper()
	if u := x.last.Usage; u.Prompt != prompt || u.Details.Cached != cached {
		x.t.Errorf("%d of %d prompt tokens cached, want %d of %d", u.Details.Cached, u.Prompt, cached, prompt)
	}
}

func wantMetrics(t *testing.T, h http.Handler, want map[string]float64) {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest("GET", "/metrics", nil))
	for name, value := range want {
		if !strings.Contains(w.Body.String(), fmt.Sprintf("vllm:%s{model_name=\"simulated\"} %v\n", name, value)) {
			t.Errorf("want %s %v in\n%s", name, value, w.Body)
		}
	}
}
