package llmapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/sse"
)

func TestKeyHeaders(t *testing.T) {
	for _, tc := range [][3]string{
		{"responses", "k", "Bearer k||"}, {"completions", "k", "Bearer k||"},
		{"messages", "k", "Bearer k|k|2023-06-01"}, {"messages", "sk-ant-k", "|sk-ant-k|2023-06-01"}, {"messages", "", "||2023-06-01"},
	} {
		h := http.Header{}
		a, err := Find(tc[0])
		equal(t, err, nil)
		a.SetHeaders(h, tc[1])
		equal(t, h.Get("Authorization")+"|"+h.Get("X-Api-Key")+"|"+h.Get("Anthropic-Version"), tc[2])
	}
}

func TestReplyIsReadFromItsPathAndBodyAlone(t *testing.T) {
	for path, body := range map[string]string{
		"/v1/chat/completions": say("a") + stop + used(7, 3) + done,
		"/v1/completions":      `{"choices":[{"text":"a","finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":3}}`,
		"/v1/responses":        `{"status":"completed","output":[{"content":[{"text":"a"}]}],"usage":{"input_tokens":7,"output_tokens":3}}`,
		"/v1/messages":         `{"content":[{"text":"a"}],"stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":3}}`,
	} {
		a, before := ForPath(path)
		equal(t, before, "/v1")
		var r Reply
		lines := sse.NewReader(strings.NewReader(body))
		equal(t, r.Read(a, lines, func() time.Time { return time.UnixMilli(40) }), nil)
		lines.Release()
		equal(t, fmt.Sprintf("%s %s %d %d %d", r.Content, r.Finish, r.Usage.Prompt, r.Usage.Output, r.FirstToken().UnixMilli()), "a stop 7 3 40")
	}
}
