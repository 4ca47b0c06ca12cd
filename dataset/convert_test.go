package dataset

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// wantSameWhenConverted checks a file against its conversion under each history, and that converting again changes nothing.
func wantSameWhenConverted(t *testing.T, open func(Options) *File) {
	t.Helper()
	converted := mustWrite(t, open(Options{KeepRows: true}))
	for _, history := range []string{"", "live", "recorded"} {
		o := Options{History: history, KeepRows: true}
		original, again := open(o), mustOpenChat(t, converted, o)
		if again.Format != "native" {
			t.Fatalf("the conversion reads as %s", again.Format)
		}
		wantSessions(t, again, all(original))
		// A history chosen at conversion becomes the file's default.
		wantSessions(t, mustOpenChat(t, mustWrite(t, original), Options{}), all(original))
	}
	if twice := mustWrite(t, mustOpenChat(t, converted, Options{KeepRows: true})); twice != converted {
		t.Errorf("converted twice:\n%.500s\nonce:\n%.500s", twice, converted)
	}
}

func randomConversation(r *rand.Rand) string {
	messages := []string{fmt.Sprintf(`{"role":"user","content":"%d"}`, r.Int())}
	for range r.IntN(6) {
		messages = append(messages, pick(r,
			`{"role":"system","content":"s"}`, `{"role":"user","content":" <é>\n"}`, `{"role":"user","content":""}`,
			`{"role":"user","name":"n","content":[{"type":"text","text":"t"}]}`, `{"from":"gpt","value":"r"}`,
			`{"role":"assistant","content":""}`, `{"role":"assistant","content":"r","reasoning_content":"hm"}`,
			`{"role":"assistant","tool_calls":[{"id":"c"}]}`, `{"role":"tool","tool_call_id":"c","content":""}`,
			`{"from":"function_call","value":"{\"name\":\"f\"}"}`, `{"from":"observation","value":""}`))
	}
	r.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	top := pick(r, "", `"id":1,`, `"id":"1#2",`, `"max_tokens":5,`, `"tools":[{"name":"f"}],`, `"system":"s",`)
	return fmt.Sprintf(`{%s"messages":[%s]}`+"\n", top, strings.Join(messages, ","))
}

func TestConvertedConversationsReadTheSame(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		var text strings.Builder
		for range 1 + r.IntN(30) {
			text.WriteString(randomConversation(r))
		}
		wantSameWhenConverted(t, func(o Options) *File { return mustOpenChat(t, text.String(), o) })
	}
}

func TestGroupingRenamesNoSession(t *testing.T) {
	const text = `{"session_id":"a","input_length":1}
{"input_length":2}
{"session_id":"a","input_length":3}`
	wantSameWhenConverted(t, func(o Options) *File { return mustOpenChat(t, text, o) })
}

func TestConvertedSamplesReadTheSame(t *testing.T) {
	t.Parallel()
	var paths []string
	for _, pattern := range []string{"../examples/*.json*", "../examples/*.csv", "../../shared/data/*.json*", "../../shared/data/*.csv"} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "server.json" }) // a server profile
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if _, err := Open(path, Options{}); err != nil && !strings.Contains(path, "examples") {
				t.Skip(err) // each reader's own tests say which samples must open
			}
			wantSameWhenConverted(t, func(o Options) *File {
				file, err := Open(path, o)
				if err != nil {
					t.Fatal(err)
				}
				return file
			})
		})
	}
}

func TestKeptRows(t *testing.T) {
	for _, c := range []struct{ name, in, want string }{
		{name: "a last delay, a length beside text, zeros, and body keys where they were", in: `
{"session_id":"a","text_input":"<x>","input_length":5,"delay":0,"top_k":1}
{"session_id":"a","output_length":0,"hash_ids":[-1],"delay":2.5,"extra":{"seed":1}}`},
		{name: "no ids", in: `
{"timestamp":1700000000000,"input_length":5}
{"timestamp":1700000000001,"text":"a"}`},
		{name: "nothing given", in: `
{"text":null}`},
		{name: "grouped and clean", in: `
{"Session ID": 12345678901234567890, "input_length": "10", "output_length": null}
{"session_id": "b", "input_length": 1000.0}
{"session_id": "12345678901234567890", "text": "\u00e9"}`, want: `
{"session_id":"12345678901234567890","input_length":10}
{"session_id":"12345678901234567890","text":"é"}
{"session_id":"b","input_length":1000}`},
	} {
		if c.want == "" {
			c.want = c.in
		}
		if got := mustWrite(t, mustOpenChat(t, c.in, Options{KeepRows: true})); got != c.want[1:]+"\n" {
			t.Errorf("%s: got\n%swant%s", c.name, got, c.want)
		}
	}
}

func TestBlockSize(t *testing.T) {
	const text = `{"session_id":"a","input_length":40,"hash_ids":[1,2],"parley":{"block_size":16,"reset":true}}` + "\n"
	file := mustOpenChat(t, text, Options{})
	parts := []Part{{Tokens: 16, Key: 1 ^ blockMask}, {Tokens: 16, Key: 2 ^ blockMask}, {Tokens: 8}}
	wantSessions(t, file, Sessions{{ID: "a", Turns: []Turn{{Input: user(parts...), Reset: true}}}})
	if got := mustWrite(t, file); got != text {
		t.Errorf("got %s", got)
	}
	if _, err := openChat(t, strings.Replace(text, "40", "16", 1), Options{}); err == nil {
		t.Error("an input that ends before its last block was accepted")
	}
}
