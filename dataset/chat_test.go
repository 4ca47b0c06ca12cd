package dataset

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// openChat reads text as a file in which every byte of a reply is a token.
func openChat(t *testing.T, text string, o Options) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "chats.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	o.CountTokens = func(s string) int { return len(s) }
	return Open(path, o)
}

func mustOpenChat(t *testing.T, text string, o Options) *File {
	t.Helper()
	file, err := openChat(t, text, o)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return file
}

func wantChatNotes(t *testing.T, file *File, want ...string) {
	t.Helper()
	for _, end := range want {
		if !slices.ContainsFunc(file.Notes, func(note string) bool { return strings.HasSuffix(note, end) }) {
			t.Errorf("no note ends with %q: %q", end, file.Notes)
		}
	}
}

func said(role, text string) Message { return Message{Role: role, Parts: []Part{{Text: text}}} }

func withExtra(m Message, extra string) Message {
	m.Extra = json.RawMessage(extra)
	return m
}

func TestMessagesAreCutIntoTurns(t *testing.T) {
	const text = `{"id":7,"source":"x","temperature":0,"max_tokens":9,"model":"m","messages":[{"role":"system","content":"s"},` +
		`{"Role":"User","content":"a"},{"role":"assistant","content":"four","weight":0,"tool_calls":null},{"role":"user","content":""}]}`
	extra := json.RawMessage(`{"temperature":0}`)
	want := Sessions{{ID: "7", Turns: []Turn{
		{Input: []Message{said("system", "s"), said("user", "a")}, Output: 4, Extra: extra},
		{Input: []Message{{Role: "user"}}, Output: 9, Cap: true, Extra: extra},
	}}}
	file := mustOpenChat(t, text, Options{})
	wantSessions(t, file, want)
	wantChatNotes(t, file, `ignored: "source", "weight"`, `settings: "model"`, `body: "temperature"`)

	want[0].Turns[0].Reply = new(said("assistant", "four"))
	wantSessions(t, mustOpenChat(t, text, Options{History: "recorded"}), want)
}

func TestToolSessions(t *testing.T) {
	const (
		call  = `"content":null,"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\": \"<\u00e9\"}"}}]`
		parts = `"content":[{"type":"text","text":"hi"}],"name":"n"`
		tools = `"tools":[{"type":"function","function":{"name":"f"}}]`
		text  = `{` + tools + `,"messages":[{"role":"user",` + parts + `},{"role":"assistant",` + call + `},` +
			`{"role":"tool","content":"","tool_call_id":"c"},{"role":"assistant","content":"ok"}]}`
	)
	extra := json.RawMessage("{" + tools + "}")
	want := Sessions{{ID: "chat-1", Turns: []Turn{
		{
			Input: []Message{withExtra(Message{Role: "user"}, "{"+parts+"}")}, Extra: extra,
			Reply: new(withExtra(Message{Role: "assistant"}, "{"+call+"}")), Output: len(`f{"a": "<é"}`),
		},
		{
			Input: []Message{withExtra(Message{Role: "tool"}, `{"content":"","tool_call_id":"c"}`)}, Extra: extra,
			Reply: new(said("assistant", "ok")), Output: 2,
		},
	}}}
	wantSessions(t, mustOpenChat(t, text, Options{}), want)

	want[0].Turns[1].Reply = nil
	live := mustOpenChat(t, text, Options{History: "live"})
	wantSessions(t, live, want)
	wantChatNotes(t, live, "tool results answer them: 1")
}

func TestShareGPTTools(t *testing.T) {
	file := mustOpenChat(t, `{"system":"s","tools":"[{\"name\": \"f\"}]","conversations":[{"from":"human","value":"a"},`+
		`{"from":"function_call","value":"{\"name\":\"f\",\"arguments\":{\"x\":1}}"},{"from":"observation","value":"2"}]}`, Options{})
	extra := json.RawMessage(`{"tools":[{"type":"function","function":{"name":"f"}}]}`)
	wantSessions(t, file, Sessions{{ID: "chat-1", Turns: []Turn{
		{
			Input: []Message{said("system", "s"), said("user", "a")}, Extra: extra, Output: len(`f{"x":1}`),
			Reply: new(withExtra(Message{Role: "assistant"},
				`{"tool_calls":[{"id":"call00001","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}}]}`)),
		},
		{Input: []Message{withExtra(said("tool", "2"), `{"tool_call_id":"call00001"}`)}, Extra: extra},
	}}})
}

func TestShareGPTParallelCalls(t *testing.T) {
	const (
		f, g        = `{\"name\":\"f\"}`, `{\"name\":\"g\",\"parameters\":{\"x\":1}}`
		call        = `{"from":"function_call","value":"`
		observation = `"},{"from":"observation","value":"`
	)
	reply := withExtra(Message{Role: "assistant"}, `{"tool_calls":[{"id":"call00001","type":"function","function":{"name":"f","arguments":"{}"}},`+
		`{"id":"call00002","type":"function","function":{"name":"g","arguments":"{\"x\":1}"}}]}`)
	for _, c := range []struct {
		messages string
		second   Message
		notes    []string
	}{
		{call + f + `"},` + call + g + observation + "1" + observation + "2", withExtra(said("tool", "2"), `{"tool_call_id":"call00002"}`), nil},
		{
			call + "[" + f + "," + g + "]" + observation + "1",
			withExtra(Message{Role: "tool"}, `{"content":"","tool_call_id":"call00002"}`), []string{"empty result: 1"},
		},
	} {
		file := mustOpenChat(t, `{"conversations":[{"from":"human","value":"a"},`+c.messages+`"}]}`, Options{})
		wantSessions(t, file, Sessions{{ID: "chat-1", Turns: []Turn{
			{Input: []Message{said("user", "a")}, Output: len(`f{}g{"x":1}`), Reply: &reply},
			{Input: []Message{withExtra(said("tool", "1"), `{"tool_call_id":"call00001"}`), c.second}},
		}}})
		wantChatNotes(t, file, c.notes...)
	}
}

func TestOddConversationsAreCounted(t *testing.T) {
	file := mustOpenChat(t, `{"id":"a","conversations":[]}
{"id":"a","conversations":[{"from":"bard","value":"alone"}]}
{"id":"a","conversations":[{"from":"bing","value":"hi"},{"from":"human","value":"q"},{"from":"chatgpt","value":""},{"from":"gpt","value":"rr"}]}
{"id":"a","conversations":[{"from":"observation","value":"o"}]}`, Options{})
	wantSessions(t, file, Sessions{
		{ID: "a", Turns: []Turn{{Input: []Message{said("user", "q")}, Output: 2}}},
		{ID: "a#2", Turns: []Turn{{Input: []Message{said("user", "o")}}}},
	})
	wantChatNotes(t, file, "assistant speaks: 2", "words are left out: 1", "speaks twice: 1", "added: 1", "user messages: 1")
}

func TestBatchRequestIsOneTurn(t *testing.T) {
	file, err := Open("../examples/openai_batch.jsonl", Options{History: "recorded"})
	if err != nil {
		t.Fatal(err)
	}
	wantSessions(t, file, Sessions{
		{ID: "sea", Turns: []Turn{{Input: []Message{said("user", "Why is the sea salty?")}, Output: 50, Cap: true}}},
		{ID: "sky", Turns: []Turn{{
			Input:  []Message{said("user", "Name a colour."), said("assistant", "Blue."), said("user", "Another.")},
			Output: 10, Cap: true, Extra: json.RawMessage(`{"temperature":0}`),
		}}},
	})
	wantChatNotes(t, file, `settings: "model"`, "the server's own")
}

func TestChatFaults(t *testing.T) {
	const good = `{"messages":[{"role":"user","content":"a"}]}` + "\n"
	for text, want := range map[string]string{
		good + `{"text":"a"}`:                                            ":2: the row looks like the format native",
		good + `{"messages":"a"}`:                                        ":2: messages is \"a\"",
		`{"messages":[{"content":"a"}]}`:                                 ":1: messages, message 1: it has no role",
		`{"messages":[{"role":"user"}]}`:                                 "it has no content",
		`{"messages":[{"role":"user","content":{}}]}`:                    "its content is {}",
		`{"messages":[]}`:                                                "no conversation has a message",
		`{"conversations":[{"from":"narrator","value":"a"}]}`:            `from is "narrator"`,
		`{"conversations":[{"from":"function_call","value":"f()"}]}`:     "must hold JSON",
		`{"turns":["a",1]}`:                                              "a turn is 1",
		`{"custom_id":"a","url":"/v1/embeddings","body":{"input":"a"}}`:  `:1: url is "/v1/embeddings"`,
		`{"custom_id":"a","url":"/v1/chat/completions","body":{"n": 1}}`: "body.messages is missing",
	} {
		if _, err := openChat(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestChatSamples(t *testing.T) {
	const shared = "../../shared/data/"
	for _, c := range []struct {
		path, format                           string
		sessions, turns, system, user, replies int
	}{
		{"../examples/openai_messages.jsonl", "openai_messages", 2, 4, 1, 3, 3},
		{"../examples/sharegpt.json", "sharegpt", 2, 3, 0, 3, 3},
		{"../examples/mtbench.jsonl", "mtbench", 2, 4, 0, 4, 0},
		{shared + "sharegpt_dummy.json", "sharegpt", 500, 1000, 0, 1000, 1000},
		{shared + "mtbench_question.jsonl", "mtbench", 80, 160, 0, 160, 0},
		{shared + "openai_toy_chat.jsonl", "openai_messages", 5, 8, 4, 7, 8},
		{shared + "openai_drone_tools.jsonl", "openai_messages", 20, 20, 20, 20, 20},
		{shared + "openai_batch.jsonl", "openai_batch", 10, 10, 10, 10, 0},
	} {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			if _, err := os.Stat(c.path); err != nil && strings.HasPrefix(c.path, shared) {
				t.Skip("no samples beside the checkout")
			}
			file, err := Open(c.path, Options{History: "recorded"})
			if err != nil {
				t.Fatal(err)
			}
			n := map[string]int{}
			for _, s := range all(file) {
				for _, turn := range s.Turns {
					n["turns"]++
					for _, m := range turn.Input {
						n[m.Role]++
					}
					if turn.Reply != nil && turn.Output > 0 {
						n["replies"]++
					}
				}
			}
			got := c
			got.format, got.sessions, got.turns = file.Format, file.Len(), n["turns"]
			got.system, got.user, got.replies = n["system"], n["user"], n["replies"]
			if got != c {
				t.Errorf("got %+v, want %+v", got, c)
			}
		})
	}
}
