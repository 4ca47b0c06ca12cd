//go:build real

package real

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/parley/test/internal/harness"
)

func TestOtherAPIs(t *testing.T) {
	const flags = `--num-sessions 2 --session-turns-mean 3 --synthetic-input-tokens-mean 50 --output-tokens-mean 20
		--num-prefix-prompts 1 --prefix-prompt-length 30 --prefix-role system --endpoint-type `
	s := llamaServer.start(t, fullVocabulary(t))
	chat := s.profile(t, 6, flags+"chat")
	for _, api := range []string{"completions", "responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			streamed, whole := s.profile(t, 6, flags+api), s.run(t, 6, flags+api+" --no-streaming")
			checkCacheHits(t, s, streamed)
			streamed.checkFinding(t, "prompt_truncated", false)
			for i, u := range append(streamed.turns, whole.turns...) {
				want, slack := chat.turns[i%6].PromptTokens, 0 // the server applies the same template
				if api == "completions" {
					want, slack = 30+70*u.Turn-20, 2*u.Turn+1 // line breaks, and the start of the text
				}
				if u.PromptTokens < want || u.PromptTokens > want+slack || u.OutputTokens != 20 || u.FinishReason != "length" {
					t.Errorf("got %#v, want a prompt of %d to %d tokens and 20 in reply", u, want, want+slack)
				}
			}
		})
	}
}

func TestTranslatedToolCallsAreAccepted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tools.jsonl")
	harness.Must(t, os.WriteFile(file, []byte(`{"tools":[{"type":"function","function":{"name":"f"}}],"tool_choice":"none","messages":[`+
		`{"role":"user","content":"Go."},{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},`+
		`{"role":"tool","tool_call_id":"1","content":"Done."},{"role":"assistant","content":"Good."}]}`), 0o600))
	s := llamaServer.start(t, fullVocabulary(t))
	for _, api := range []string{"responses", "messages"} {
		if r := s.run(t, 2, "--input-file "+file+" --endpoint-type "+api); r.Counts.OK != 2 {
			t.Errorf("%s: got %#v, want two ok turns", api, r.turns)
		}
	}
}

func TestOtherAPIsReportOverflow(t *testing.T) {
	s := llamaServer.start(t, fullVocabulary(t))
	for _, api := range []string{"completions", "responses", "messages"} {
		r := s.run(t, 1, sessions(1, 1, 2*contextLength, 5)+" --endpoint-type "+api)
		if got := r.turns[0].Error; got.Kind != "context_overflow" {
			t.Errorf("%s: got %+v, want context_overflow", api, got)
		}
	}
}

// Ollama takes no list for a prompt, and its first count of a Messages prompt is wrong.
func TestOtherAPIsOfOllama(t *testing.T) {
	s := ollama.start(t, fullVocabulary(t))
	for _, api := range []string{"completions", "responses", "messages"} {
		for _, u := range s.profile(t, 2, sessions(1, 2, 50, 20)+" --endpoint-type "+api).turns {
			if u.PromptTokens < 70*u.Turn-20 || u.OutputTokens != 20 {
				t.Errorf("%s: got %#v", api, u)
			}
		}
	}
}
