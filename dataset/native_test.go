package dataset

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func all(src Source) Sessions {
	sessions := make(Sessions, src.Len())
	for i := range sessions {
		sessions[i] = src.At(i)
	}
	return sessions
}

func mustRead(t *testing.T, text string) *File {
	t.Helper()
	file, err := readNative(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return file
}

func wantSessions(t *testing.T, got Source, want Sessions) {
	t.Helper()
	if !reflect.DeepEqual(all(got), want) {
		g, _ := json.Marshal(all(got))
		w, _ := json.Marshal(want)
		t.Fatalf("got\n%s\nwant\n%s", g, w)
	}
}

func user(parts ...Part) []Message { return []Message{{Role: "user", Parts: parts}} }
func ms(n int) *time.Duration      { return new(time.Duration(n) * time.Millisecond) }

func TestExampleFile(t *testing.T) {
	file, err := Open("../examples/inputs.jsonl", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if file.Format != "native" || len(file.Notes) != 0 {
		t.Errorf("format %q, notes %q", file.Format, file.Notes)
	}
	wantSessions(t, file, Sessions{
		{ID: "trip-planning", Turns: []Turn{
			{Input: user(Part{Tokens: 50}), Output: 10},
			{Input: user(Part{Tokens: 50}), Output: 10, Think: ms(1000)},
			{Input: user(Part{Tokens: 100}), Output: 10, Think: ms(2000)},
		}},
		{ID: "quick-question", Turns: []Turn{
			{Input: user(Part{Tokens: 25}), Output: 20},
			{Input: user(Part{Tokens: 20}), Output: 20, Think: ms(1000)},
		}},
	})
}

func TestRows(t *testing.T) {
	file := mustRead(t, "\ufeff"+`{"session_id": 123456789012345678901234567890, "delay": 0.25, "text": " a\n\"}\\ud83d\ud83d\ude00 ", "input_length": 9}`+"\r\n"+`
{"input_length": 50.0, "output_length": 1e1, "timestamp": 1700000000000.001, "delay": null}
{"session_id": "row-2", "text": "", "text_input": "b", "hash_ids": [1], "priority": 1, "extra": {"stop": [ "]" ], "seed": null}}
{"session_id": "123456789012345678901234567890", "priority": 2}`)
	wantSessions(t, file, Sessions{
		{ID: "123456789012345678901234567890", Turns: []Turn{
			{Input: user(Part{Text: " a\n\"}\\ud83d😀 "})},
			{Input: user(Part{}), Think: new(250 * time.Microsecond), Extra: json.RawMessage(`{"priority":2}`)},
		}},
		{ID: "row-2+", Turns: []Turn{{Input: user(Part{Tokens: 50}), Output: 10, At: new(1700000000000001 * time.Microsecond)}}},
		{ID: "row-2", Turns: []Turn{{Input: user(Part{Text: "b"}), Extra: json.RawMessage(`{"priority":1,"stop":["]"],"seed":null}`)}}},
	})
	if want := []string{
		"the timestamps are read as Unix milliseconds, from 2023-11-14 22:13:20 UTC; if they are not, give --time-unit",
		`these keys go into the request body: "priority", "seed", "stop"`,
	}; !reflect.DeepEqual(file.Notes, want) {
		t.Errorf("notes %q, want %q", file.Notes, want)
	}
}

func TestHashIDsShareBlocks(t *testing.T) {
	file := mustRead(t, `{"hash_ids": [0, 1], "input_length": 513}`+"\n"+`{"hash_ids": [0, -1]}`)
	a, b := file.At(0).Turns[0].Input[0].Parts, file.At(1).Turns[0].Input[0].Parts
	if a[0] != b[0] || a[0].Key == 0 || a[1].Key == b[1].Key || a[0].Tokens != 512 || a[1].Tokens != 1 || b[1].Tokens != 512 {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestAdditions(t *testing.T) {
	file := mustRead(t, `{"session_id": "a", "text": "q", "parley": {"system": "s", "prefix": {"tokens": 5, "key": "18446744073709551615"}, "think": 3, "no_delay": true}}
{"session_id": "a", "delay": 1, "parley": {"prefix": {"text": "p", "role": "system"}, "cap": true, "reply": {"role": "assistant", "extra": {"tool_calls": [ ]}}}}
{"session_id": "a", "parley": {"reset": true, "messages": [{"role": "tool", "parts": [{"text": "t"}, {"tokens": 2}]}]}}`)
	wantSessions(t, file, Sessions{{ID: "a", Turns: []Turn{
		{Input: []Message{
			{Role: "system", Parts: []Part{{Text: "s"}}},
			{Role: "user", Parts: []Part{{Tokens: 5, Key: 1<<64 - 1}, {Text: "q"}}},
		}, Think: ms(3)},
		{Input: []Message{
			{Role: "system", Parts: []Part{{Text: "p"}}},
			{Role: "user", Parts: []Part{{}}},
		}, Cap: true, Reply: &Message{Role: "assistant", Extra: json.RawMessage(`{"tool_calls":[]}`)}},
		{Input: []Message{{Role: "tool", Parts: []Part{{Text: "t"}, {Tokens: 2}}}}, Reset: true, Think: ms(1)},
	}}})
}

var faults = []struct{ text, want string }{
	{" \n\n", ": the file has no turns"},
	{"{\"delay\": 1}\n\n{\"delay\": -1}", ":3: delay is negative (-1)"},
	{`{"delay": "1s"}`, `:1: delay is "1s"; write a plain number of milliseconds`},
	{`{"timestamp": 1e999}`, ":1: timestamp is too large"},
	{`{"input_length": 1.5}`, ":1: input_length has a fraction"},
	{`{"output_length": 4294967297}`, ":1: output_length is too large"},
	{`{"text": 5}`, ":1: text is 5; write a string"},
	{`{"text": "a", "text_input": "b"}`, ":1: the row has both text and text_input"},
	{`{"text": "a\ud83d"}`, `:1: text holds \ud83d`},
	{"{\"text\": \"caf\xe9\"}", ":1: the line is not valid UTF-8"},
	{`{"delay": 1, "del\u0061y": 2}`, `:1: the key "delay" appears twice`},
	{`{"text": "a", "extra": {"seed": 1}, "seed": 2}`, `:1: the key "seed" appears twice`},
	{`{"session_id": ""}`, ":1: session_id is empty"},
	{`{"session_id": [1]}`, ":1: session_id is [1]"},
	{`{"text": "a"`, ":1: bad JSON"},
	{`{"text": "a", "x": ` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}", ":1: the JSON nests more than 1000 deep"},
	{`{"extra": 1}`, ":1: extra is 1"},
	{`{"hash_ids": [1.5]}`, ":1: hash_ids holds 1.5"},
	{`{"hash_ids": [1, 2, 3], "input_length": 1024}`, ":1: input_length is 1024, but hash_ids covers 1025 to 1536"},
	{`{"hash_ids": [1], "input_length": 513}`, ":1: input_length is 513, but hash_ids covers 1 to 512"},
	{`{"parley": {"rest": true}}`, `:1: parley has the unknown key "rest"`},
	{`{"parley": {"reset": 1}}`, ":1: parley.reset is 1"},
	{`{"parley": {"prefix": {"key": "a"}}}`, ":1: parley.prefix has a key but no length"},
	{`{"parley": {"prefix": {"tokens": 1, "role": "tool"}}}`, `:1: parley.prefix.role is "tool"`},
	{`{"parley": {"messages": [{"text": "a"}]}}`, ":1: parley.messages[] has no role"},
	{`{"parley": {"messages": []}, "text": "a"}`, ":1: parley.messages is the turn's whole input"},
	{`{"session_id": 1}` + "\n" + `{"session_id": 1, "parley": {"think": 1}}`, ":2: parley.think is for a session's first row"},
	{`{"session_id": 1}` + "\n" + `{"session_id": 2, "delay": 5}` + "\n" + `{"session_id": 1}`, ":1: delay is missing, though the session goes on"},
}

func TestFaultsNamePlaceCauseAndCure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.jsonl")
	if _, err := Open(path, Options{}); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("a missing file gave %v", err)
	}
	for _, c := range faults {
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(path, Options{})
		if err == nil || !strings.HasPrefix(err.Error(), path+c.want) || !strings.Contains(err.Error(), "; ") {
			t.Errorf("got %v, want %s…; and a cure", err, c.want)
		}
	}
}

func TestDocumentedRowsAreValid(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(strings.ReplaceAll(string(page), "\r", ""), "```jsonl\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, block := range blocks {
		rows, _, _ := strings.Cut(block, "```")
		mustGuess(t, rows, Options{})
	}
}

func readNative(in io.Reader) (*File, error) { return Open("-", Options{Format: "native", Stdin: in}) }

func TestOnlyANativeRowOverrulesTheRun(t *testing.T) {
	const fields, messages = `"model": "x", "stream": false, "seed": 1`, `"messages": [{"role": "user", "content": "hi"}]`
	for format, row := range map[string]string{
		"native":          `"text": "hi"`,
		"mooncake":        `"hash_ids": [1]`,
		"mooncake_trace":  messages + `, "output_length": 5`,
		"openai_messages": messages,
	} {
		file, err := Open("-", Options{Stdin: strings.NewReader("{" + row + ", " + fields + "}")})
		if err != nil {
			t.Fatal(err)
		}
		extra := string(file.At(0).Turns[0].Extra)
		noted := slices.ContainsFunc(file.Notes, func(note string) bool { return strings.Contains(note, "give way") })
		kept := format == "native"
		if file.Format != format || !strings.Contains(extra, "seed") || noted == kept ||
			strings.Contains(extra, "model") != kept || strings.Contains(extra, "stream") != kept {
			t.Errorf("%s: read as %s, with the fields %s and the notes %q", format, file.Format, extra, file.Notes)
		}
	}
}
