package sim

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestStreamFrames(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
		x := post(t.Context(), t, h, `{"model":"a\"b","stream":true,"max_tokens":1,"messages":[{"role":"user","content":"hi"}]}`)
		const head = `data: {"id":"chatcmpl-parley-sim-1","object":"chat.completion.chunk","created":946684800,"model":"a\"b","choices":[{"index":0,`
		want := head + `"delta":{"role":"assistant","content":""},"finish_reason":null}]}` + "\n\n" +
			head + `"delta":{"content":"` + x.text + `"},"finish_reason":null}]}` + "\n\n" +
			head + `"delta":{},"finish_reason":"length"}]}` + "\n\ndata: [DONE]\n\n"
		if got := x.Body.String(); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestReplyLength(t *testing.T) {
	c := roundConfig()
	c.ReplyTokens, c.ContextWindow = 5, 20
	for _, tc := range []struct {
		fields         string
		prompt, output int
		finish         string
	}{
		{``, 10, 5, "stop"},
		{``, 18, 2, "length"},
		{`"max_tokens":null,`, 10, 5, "stop"},
		{`"max_tokens":10,`, 10, 10, "length"},
		{`"max_tokens":9,"max_completion_tokens":3,`, 10, 3, "length"},
	} {
		simulate(t, c, func(t *testing.T, h http.Handler) {
			x := post(t.Context(), t, h, `{`+tc.fields+`"messages":[{"role":"user","content":"`+promptOf(tc.prompt, "a")+`"}]}`)
			if len(strings.Fields(x.text)) != tc.output || x.last.Usage.Output != tc.output || x.last.Choices[0].FinishReason != tc.finish {
				t.Errorf("%+v: got %s", tc, x.Body)
			}
		})
	}
}

func TestReplyFollowsThePrompt(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
		reply := func(text string) string { return post(t.Context(), t, h, chatBody(20, text)).text }
		if a := reply("a"); a != reply("a") || a == reply("b") {
			t.Error("want equal replies to equal prompts only")
		}
	})
}

func TestPromptTokens(t *testing.T) {
	for rest, want := range map[string]int{
		`"content":" one\ttwo\n three "}]`:                                                3,
		`"content":"abcdefghijklmnop abcdefghijklmnopq"}]`:                                1 + 2,
		`"content":"` + strings.Repeat("語", 20) + `"}]`:                                   1 + 11, // 60 bytes
		`"content":[{"type":"text","text":"a b"},{"type":"image_url"},{"text":"c"}]}]`:    3,
		`"content":null,"tool_calls":[{"function":{"name":"f","arguments":"{ }"}}]}]`:     3,
		`"content":"a"}],"tools":[{"type":"function","function":{"name":"temperature"}}]`: 1 + 3 + 11, // 53 bytes
	} {
		simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
			post(t.Context(), t, h, `{"messages":[{"role":"user",`+rest+`}`).wantTokens(want+5, 0)
		})
	}
}

func TestBadRequests(t *testing.T) {
	c := roundConfig()
	c.ContextWindow = 20
	for body, want := range map[string]string{
		``:                               "not a valid request",
		`{"messages":[{"role":"user"`:    "not a valid request",
		`{"max_tokens":1.5}`:             "not a valid request",
		chatBody(1, "a") + "x":           "not a valid request",
		`{}`:                             "at least one message",
		`{"messages":[{"content":"a"}]}`: "messages[0] needs a role",
		`{"messages":[{"content":5}]}`:   "content must be",
		chatBody(0, "a"):                 "at least 1",
		chatBody(11, promptOf(10, "a")):  "maximum context length is 20 tokens",
		`{"messages":[{"role":"user","content":"` + promptOf(20, "a") + `"}]}`: "maximum context length",
	} {
		x := post(t.Context(), t, New(c), body)
		if x.Code != http.StatusBadRequest || !strings.Contains(x.Body.String(), want) {
			t.Errorf("%s: got %d %s, want 400 with %q", body, x.Code, x.Body, want)
		}
	}
}

type discard struct{ *httptest.ResponseRecorder }

func (discard) Write(p []byte) (int, error) { return io.Discard.Write(p) }

// BenchmarkRequest shows the simulator's own CPU cost, with no waiting and no socket.
func BenchmarkRequest(b *testing.B) {
	c := Default()
	c.BaseLatency, c.PrefillPerToken, c.DecodePerToken = 0, 0, 0
	for name, body := range map[string]string{
		"prompt10000": chatBody(1, promptOf(10_000, "water")),
		"reply10000":  chatBody(10_000, "water"),
	} {
		b.Run(name, func(b *testing.B) {
			h := New(c)
			b.ReportAllocs()
			for b.Loop() {
				h.ServeHTTP(discard{httptest.NewRecorder()}, httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
			}
		})
	}
}
