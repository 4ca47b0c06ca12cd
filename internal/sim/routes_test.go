package sim

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func postTo(t *testing.T, h http.Handler, route, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), "POST", "/v1/"+route, strings.NewReader(body)))
	return w
}

// Each request is sent twice, so that the second finds whole blocks of 4 tokens in the cache.
func TestOtherRoutes(t *testing.T) {
	c := roundConfig()
	c.ReplyTokens = 3
	const hi = `"messages":[{"role":"user","content":"a b"}]`
	for _, tc := range []struct{ route, fields, usage, ending string }{
		{"completions", `"prompt":["a b c d e f"],"max_tokens":5`, `"prompt_tokens":6,"completion_tokens":5,"total_tokens":11,"prompt_tokens_details":{"cached_tokens":4}`, `"length"`},
		{"completions", `"prompt":"a b"`, `"prompt_tokens":2,"completion_tokens":3`, `"stop"`},
		{"responses", `"input":"a b","instructions":"c","max_output_tokens":5`, `"input_tokens":11,"input_tokens_details":{"cached_tokens":8},"output_tokens":5`, `"reason":"max_output_tokens"`},
		{"responses", `"input":[{"type":"function_call","name":"f","arguments":"{}"},{"type":"function_call_output","output":"x"}]`, `"input_tokens":11,`, `"status":"completed"`},
		{"messages", `"system":"c",` + hi + `,"max_tokens":5,"ignore_eos":true`, `"input_tokens":3,"cache_read_input_tokens":8,"output_tokens":5`, `"max_tokens"`},
		{"messages", hi + `,"max_tokens":5`, `"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":3`, `"end_turn"`},
		{"messages", `"messages":[{"role":"user","content":[{"type":"tool_result","content":"a b"}]}],"max_tokens":2`, `"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":2`, `"max_tokens"`},
	} {
		for _, stream := range []string{"", `"stream":true,"stream_options":{"include_usage":true},`} {
			simulate(t, c, func(t *testing.T, h http.Handler) {
				postTo(t, h, tc.route, "{"+stream+tc.fields+"}")
				got := postTo(t, h, tc.route, "{"+stream+tc.fields+"}").Body.String()
				if !strings.Contains(got, tc.usage) || !strings.Contains(got, tc.ending) || !strings.Contains(got, "parley-sim-2") {
					t.Errorf("%+v: got %s", tc, got)
				}
				for line := range strings.Lines(got) {
					if data := strings.TrimPrefix(line, "data: "); data[0] == '{' && !json.Valid([]byte(data)) {
						t.Errorf("%s: no JSON: %s", tc.route, data)
					}
				}
			})
		}
	}
}

func TestBadRequestsOnOtherRoutes(t *testing.T) {
	for _, tc := range [][3]string{
		{"completions", `{}`, "prompt must be"},
		{"completions", `{"prompt":["a","b"]}`, "prompt must be"},
		{"responses", `{"input":[]}`, "at least one item"},
		{"responses", `{"input":[{"content":"a"}]}`, "needs a role"},
		{"messages", `{"messages":[{"role":"user","content":"a"}]}`, "max_tokens is required"},
		{"messages", `{"max_tokens":1,"messages":[{"role":"system","content":"a"}]}`, "user or assistant"},
	} {
		if w := postTo(t, New(roundConfig()), tc[0], tc[1]); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), tc[2]) {
			t.Errorf("%v: got %d %s", tc, w.Code, w.Body)
		}
	}
}
