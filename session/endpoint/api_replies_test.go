package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

const (
	completionText = `{"id":"c","choices":[{"text":"@","index":0,"finish_reason":null}]}`
	responseText   = `{"type":"response.output_text.delta","sequence_number":7,"item_id":"i","delta":"@"}`
	messageText    = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"@"}}`
)

func events(objects ...string) string {
	return "data: " + strings.Join(objects, "\n\ndata: ") + "\n\n"
}

func outline(r session.Result) string {
	if r.Error != nil {
		return string(r.Error.Kind) + ": " + r.Error.Message
	}
	return fmt.Sprintf("%s %q %s chunks=%d prompt=%d cached=%s output=%d reasoning=%s itl=%t", r.ResponseID, r.Text.Reply, r.FinishReason,
		*r.Chunks, *r.PromptTokens, orDash(r.CachedTokens), *r.OutputTokens, orDash(r.ReasoningTokens), r.ITLMS != nil)
}

func TestRepliesOfOtherAPIs(t *testing.T) {
	const (
		responseUsage = `"usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":16},"output_tokens":9,"output_tokens_details":{"reasoning_tokens":4}}`
		completed     = `{"type":"response.completed","response":{"id":"r","status":"completed","error":null,"output":[{"type":"message","content":[{"text":"@"}]}],` + responseUsage + `}}`
		messageStart  = `{"type":"message_start","message":{"id":"m","type":"message","content":[],"stop_reason":null,
data: "usage":{"input_tokens":4,"cache_read_input_tokens":16,"cache_creation_input_tokens":10,"output_tokens":1}}}`
		messageEnd = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}`
	)
	for _, tc := range [][3]string{
		{"completions", events(completionText, completionText, `{"choices":[{"text":"","finish_reason":"length"}],"usage":{"prompt_tokens":30,"completion_tokens":2}}`, "[DONE]"),
			`c "@@" length chunks=2 prompt=30 cached=- output=2 reasoning=- itl=true`},
		{"chat", events(`{"choices":[{"delta":{"content":"@"},"finish_reason":"stop","usage":{"prompt_tokens":90,"completion_tokens":1,"cached_tokens":64}}]}`),
			` "@" stop chunks=1 prompt=90 cached=64 output=1 reasoning=- itl=false`},
		{"chat", `{"choices":[{"message":{"content":"@"}, "finish_reason":"stop"}],"usage":{"prompt_tokens":90,"completion_tokens":1,"prompt_cache_hit_tokens":64}}`,
			` "@" stop chunks=1 prompt=90 cached=64 output=1 reasoning=- itl=false`},
		{"chat", say("@") + stop + events(`{"usage":{"prompt_tokens":23,"completion_tokens":56,"total_tokens":119,"completion_tokens_details":{"reasoning_tokens":40}}}`),
			`r1 "@" stop chunks=1 prompt=23 cached=- output=96 reasoning=40 itl=false`},
		{"chat", say("@") + stop + events(`{"usage":{"prompt_tokens":23,"completion_tokens":56,"total_tokens":79,"completion_tokens_details":{"reasoning_tokens":40}}}`),
			`r1 "@" stop chunks=1 prompt=23 cached=- output=56 reasoning=40 itl=false`},
		{"responses", events(strings.Replace(completed, `"output_tokens":9`, `"output_tokens":9,"total_tokens":43`, 1)),
			`r "@" stop chunks=1 prompt=30 cached=16 output=13 reasoning=4 itl=false`},
		{"completions", events(`{"id":"c","choices":[{"text":"@","finish_reason":"stop","usage":{"prompt_tokens":90,"completion_tokens":1,"cached_tokens":64}}]}`),
			`c "@" stop chunks=1 prompt=90 cached=64 output=1 reasoning=- itl=false`},
		{"completions", events(completionText, "[DONE]"), "stream_cut: the stream ended without a finish reason"},
		{"completions", events(completionText, `{"error":{"message":"gone"}}`), "server_error: gone"},

		{"responses", events(`{"type":"response.reasoning_summary_text.delta","delta":"hm"}`, responseText, `{"type":"response.output_text.done","text":"@"}`, completed),
			`r "@" stop chunks=2 prompt=30 cached=16 output=9 reasoning=4 itl=false`},
		{"responses", events(responseText, responseText, responseText, responseText, completed),
			`r "@@@@" stop chunks=4 prompt=30 cached=16 output=9 reasoning=4 itl=true`},
		{"responses", events(completed), `r "@" stop chunks=1 prompt=30 cached=16 output=9 reasoning=4 itl=false`},
		{"responses", events(responseText, strings.Replace(completed, `"output_tokens":9`, `"output_tokens":20`, 1)),
			`r "@" length chunks=1 prompt=30 cached=16 output=20 reasoning=4 itl=false`},
		{"responses", events(`{"type":"response.output_item.added","item":{"type":"function_call","name":"f","arguments":""}}`, `{"type":"response.function_call_arguments.delta","delta":"{}"}`, completed),
			`r "" tool_calls chunks=2 prompt=30 cached=16 output=9 reasoning=4 itl=false`},
		{"responses", `{"id":"r","status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"reasoning","content":[{"text":"hm"}]},{"type":"message","content":[{"text":"@"}]}],` + responseUsage + `}`,
			`r "@" length chunks=1 prompt=30 cached=16 output=9 reasoning=4 itl=false`},
		{"responses", events(responseText, `{"type":"response.output_text.done","text":"@"}`), "stream_cut: the stream ended without a finish reason"},
		{"responses", events(responseText, `{"type":"response.failed","response":{"status":"failed","error":{"code":"rate_limit_exceeded","message":"slow"}}}`), "rate_limited: slow"},
		{"responses", events(`{"type":"error","code":"context_length_exceeded","message":"long"}`), "context_overflow: long"},

		{"messages", events(messageStart) + strings.Repeat(events(messageText), 8) + events(messageEnd),
			`m "@@@@@@@@" stop chunks=8 prompt=30 cached=16 output=9 reasoning=- itl=true`},
		{"messages", events(messageStart, `{"type":"ping"}`, messageText, messageText, messageEnd, `{"type":"message_stop"}`),
			`m "@@" stop chunks=2 prompt=30 cached=16 output=9 reasoning=- itl=false`},
		{"messages", events(messageStart, `{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"one two"}}`, `{"type":"content_block_delta","delta":{"type":"signature_delta","signature":"s"}}`, messageText, messageEnd),
			`m "@" stop chunks=2 prompt=30 cached=16 output=9 reasoning=6 itl=false`},
		{"messages", events(messageStart, `{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"x"}}`, messageText, messageText, messageEnd),
			`m "@@" stop chunks=2 prompt=30 cached=16 output=9 reasoning=- itl=false`},
		{"messages", events(messageStart, `{"type":"content_block_start","content_block":{"type":"tool_use","name":"f","input":{}}}`, `{"type":"content_block_delta","delta":{"partial_json":"{}"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":14,"cache_read_input_tokens":null,"output_tokens":9}}`),
			`m "" tool_calls chunks=2 prompt=40 cached=16 output=9 reasoning=- itl=false`},
		{"messages", `{"id":"m","type":"message","content":[{"type":"text","text":"@"}],"stop_reason":"max_tokens","usage":{"input_tokens":30,"output_tokens":20}}`,
			`m "@" length chunks=1 prompt=30 cached=- output=20 reasoning=- itl=false`},
		{"messages", `{"type":"error","error":{"message":"input length and max_tokens exceed context limit: 9 + 2 > 10"}}`,
			"context_overflow: input length and max_tokens exceed context limit: 9 + 2 > 10"},
		{"messages", events(messageStart, messageText, `{"type":"message_stop"}`), "stream_cut: the stream ended without a finish reason"},
		{"messages", events(messageStart) + "event: error\n" + events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "server_error: Overloaded"},
	} {
		server := listen(t, func(w http.ResponseWriter, _ *http.Request) { write(w, tc[1]) })
		turn := ask(dataset.Part{Tokens: 5})
		turn.Output = 20
		if got := outline(send(t, connect(t, Config{URLs: []string{server.URL}, API: tc[0], KeepText: true}), turn)); got != tc[2] {
			t.Errorf("%s:\n%s\ngot  %s\nwant %s", tc[0], tc[1], got, tc[2])
		}
	}
}

func orDash[T any](v *T) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprint(*v)
}
