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
	a, b := sessions[0].Turns[0].Input[0].Parts, sessions[1].Turns[0].Input[0].Parts
	if len(a) != 2 || len(b) != 2 || a[0] != b[0] || a[0].Tokens != system || a[1].Key == b[1].Key {
		t.Errorf("the sessions open with %v and %v, want %d shared tokens and then their own", a, b, system)
	}
	if got := tokensOf(a); got < system+perMessage-10 || got > system+perMessage {
		t.Errorf("the first prompt has %d tokens, want %d less the template", got, system+perMessage)
	}
}
