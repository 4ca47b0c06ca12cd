package dataset

import (
	"strings"
	"testing"
)

const flatRows = `{"conversation_id": "a", "turn": 1, "role": "user", "content": "q1"}
{"conversation_id": "b", "turn": 1, "role": "system", "content": "s"}
{"conversation_id": "a", "turn": 3, "role": "user", "content": "q2"}
{"conversation_id": "a", "turn": 2, "role": "assistant", "content": "one"}
{"conversation_id": "a", "turn": 4, "role": "assistant", "content": "three"}
{"conversation_id": "b", "turn": 2, "role": "user", "content": "q3"}
{"conversation_id": "b", "turn": 3, "role": "assistant", "content": "no"}
`

func TestRowsWithARoleAreMessages(t *testing.T) {
	want := Sessions{
		{ID: "a", Turns: []Turn{{Input: []Message{said("user", "q1")}, Output: 3}, {Input: []Message{said("user", "q2")}, Output: 5}}},
		{ID: "b", Turns: []Turn{{Input: []Message{said("system", "s"), said("user", "q3")}, Output: 2}}},
	}
	for name, text := range map[string]string{
		"as written": flatRows,
		"renamed":    strings.NewReplacer("conversation_id", "session_id", "content", "text").Replace(flatRows),
		"CSV":        "Session ID;Role;Text\na;Human;q1\na;GPT;one\na;Human;q2\na;GPT;three\nb;System;s\nb;Human;q3\nb;GPT;no\n",
	} {
		t.Run(name, func(t *testing.T) { wantSessions(t, mustGuess(t, text, Options{}), want) })
	}
}

func TestUserRowsStayTurns(t *testing.T) {
	const first = `{"session_id": "a", "role": "user", "text": "q1"}` + "\n"
	want := Sessions{{ID: "a", Turns: []Turn{{Input: user(Part{Text: "q1"})}, {Input: user(Part{Text: "q1"})}}}}
	wantSessions(t, mustGuess(t, first+first, Options{}), want)
	wantSessions(t, mustGuess(t, strings.ReplaceAll(first+first, "text", "content"), Options{}), want)
	if file := mustGuess(t, strings.Repeat(first, 3*maxBuffered), Options{}); file.Format != "native" || file.Turns() != 3*maxBuffered {
		t.Errorf("got %s with %d turns", file.Format, file.Turns())
	}
	want[0].Turns[1].Think = ms(5)
	wantSessions(t, mustGuess(t, first+`{"session_id": "a", "role": "user", "text": "q1", "delay": 5}`, Options{}), want)
}

func TestSidesAlternate(t *testing.T) {
	file := mustGuess(t, `{"messages": [{"role": "system", "content": "s"}, {"role": "assistant", "content": "Hello"},
{"role": "user", "content": "a"}, {"role": "user", "content": "b"}, {"role": "assistant", "content": "c"}, {"role": "assistant", "content": "d"},
{"role": "user", "content": "e"}, {"role": "user", "content": [{"type": "text", "text": "f"}]},
{"role": "assistant", "content": "g"}, {"role": "assistant", "content": null, "tool_calls": [{"name":"h"}]}]}`, Options{})
	wantSessions(t, file, Sessions{{ID: "chat-1", Turns: []Turn{
		{Input: []Message{said("system", "s"), said("user", "a\n\nb")}, Output: 4, Reply: new(said("assistant", "c\n\nd"))},
		{
			Input:  []Message{withExtra(Message{Role: "user"}, `{"content":[{"type":"text","text":"e"},{"type":"text","text":"f"}]}`)},
			Output: 2, Reply: new(withExtra(said("assistant", "g"), `{"tool_calls":[{"name":"h"}]}`)),
		},
	}}})
	wantChatNotes(t, file, "words are left out: 1", "speaks twice: 4")
}

func TestPartsWithAValue(t *testing.T) {
	file := mustGuess(t, `{"messages": [{"role": "user", "content": [{"type": "text", "value": "hi"}], "loss_weight": 0},
{"role": "assistant", "content": [{"type": "reasoning", "value": "hm"}, {"type": "text", "value": "hello"}]}]}`, Options{History: "recorded"})
	wantSessions(t, file, Sessions{{ID: "chat-1", Turns: []Turn{{
		Input: []Message{said("user", "hi")}, Output: len("hmhello"),
		Reply: new(withExtra(said("assistant", "hello"), `{"reasoning_content":"hm"}`)),
	}}}})
}
