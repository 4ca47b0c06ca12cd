package calls

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/calllog"
)

// LiteLLM logs a request to Anthropic's API without its system prompt, which here has 400 tokens.
func TestOmittedSystemPromptIsMadeUpAndShared(t *testing.T) {
	const system, perMessage = 400, 200
	var log Log
	for session := range 2 {
		var prompt []calllog.Message
		for i := range 7 {
			role := []string{"user", "assistant"}[i%2]
			text := strings.Repeat("the ", perMessage)
			prompt = append(prompt, calllog.Message{Role: role, Hash: fmt.Sprint(session, i), Bytes: len(text),
				JSON: fmt.Appendf(nil, `{"role":%q,"content":%q}`, role, text)})
			if role == "user" {
				log.Add(calllog.Call{Start: time.Unix(int64(100*session+i+1), 0), Prompt: prompt,
					PromptTokens: system + perMessage*len(prompt), CachedTokens: new(system * session), OutputTokens: perMessage})
			}
		}
	}
	sessions := log.Traffic().Sessions
	if len(sessions) != 2 {
		t.Fatalf("got %d sessions, want 2", len(sessions))
	}
	a, b := sessions[0].Turns[0].Input, sessions[1].Turns[0].Input
	if len(a) != 2 || len(b) != 2 || a[0].Role != "system" || a[0].Parts[0] != b[0].Parts[0] || a[1].Parts[0].Key == b[1].Parts[0].Key {
		t.Fatalf("the sessions open with %v and %v, want a shared system prompt and then their own messages", a, b)
	}
	for i, want := range []int{system, perMessage} {
		if got := tokensOf(a[i].Parts); got < want-10 || got > want {
			t.Errorf("message %d has %d tokens, want %d less the template", i, got, want)
		}
	}
}
