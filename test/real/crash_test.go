//go:build real

package real

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

// The first session's second reply cannot end, so the crash always falls inside it.
const crashSessions = `{"session_id": "a", "input_length": 20, "output_length": 5}
{"session_id": "a", "input_length": 20, "output_length": 1000000}
{"session_id": "a", "input_length": 20, "output_length": 5}
{"session_id": "b", "input_length": 20, "output_length": 5}
{"session_id": "b", "input_length": 20, "output_length": 5}
`

// A gateway has already answered 200 when its upstream dies, so it can only say so inside the stream.
func TestUpstreamKilledBehindLiteLLM(t *testing.T) {
	endless := llamaServer.with("--context-shift", "--parallel", "1", "--ctx-size", strconv.Itoa(contextLength))
	port := harness.FreePorts(t, 1)[0]
	proxy := startLiteLLM(t, server{engine: endless, url: "http://127.0.0.1:" + port})
	file := proxy.Write(t, "sessions.jsonl", crashSessions)

	for _, api := range []string{"chat", "chat --no-streaming", "messages", "responses"} {
		t.Run(api, func(t *testing.T) {
			go endless.startOn(t, fullVocabulary(t), port).killAfter(50)
			r := proxy.run(t, 5, "--session-concurrency 1 --api-key "+proxy.key+" --input-file "+file+" --endpoint-type "+api)
			for i, want := range []string{"ok", "failed", "skipped", "failed", "skipped"} {
				u := r.turns[i]
				t.Logf("%v: %s %.200s", u, u.Status, u.Error)
				if u.Status != want {
					t.Errorf("%v: %s with %d tokens and the finish reason %q, want %s", u, u.Status, u.OutputTokens, u.FinishReason, want)
				}
			}
			r.checkFailures(t, 2)
		})
	}
}

// killAfter kills a llama-server of one slot once a reply has that many tokens.
func (s server) killAfter(tokens int) {
	for s.Ctx.Err() == nil && s.decoded() < tokens {
		time.Sleep(100 * time.Millisecond)
	}
	s.Kill()
}

// decoded returns the tokens of llama-server's latest reply so far, or 0 if it does not say.
func (s server) decoded() int {
	response, err := s.request("/slots", "")
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	var slots [1]struct {
		NextToken [1]struct {
			Decoded int `json:"n_decoded"`
		} `json:"next_token"`
	}
	_ = json.NewDecoder(response.Body).Decode(&slots)
	return slots[0].NextToken[0].Decoded
}
