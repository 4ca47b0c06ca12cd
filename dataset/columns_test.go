package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// sketch writes each turn as its messages, then its output length and time if it has them.
func sketch(f *File) string {
	var sessions []string
	for i := range f.Len() {
		var turns []string
		for _, turn := range f.At(i).Turns {
			var words []string
			for _, m := range turn.Input {
				for _, p := range m.Parts {
					if p.Text == "" {
						p.Text = fmt.Sprint(p.Tokens)
					}
					words = append(words, m.Role[:1]+":"+p.Text)
				}
			}
			if turn.Output > 0 {
				words = append(words, fmt.Sprint(">", turn.Output))
			}
			if turn.At != nil {
				words = append(words, fmt.Sprint("@", *turn.At))
			}
			turns = append(turns, strings.Join(words, " ")+string(turn.Extra))
		}
		sessions = append(sessions, strings.Join(turns, ", "))
	}
	return strings.Join(sessions, " | ")
}

func TestOrdinaryTables(t *testing.T) {
	for _, c := range []struct{ text, columns, want string }{
		{`{"prompt": "a", "output_tokens": 12, "tenant": "x", "model": "m"}`, "", "u:a >12"},
		{`{"question": "a", "max_tokens": 7}`, "", "u:a >7"},
		{`{"prompt": "a", "prompt_tokens": 1}`, "", "u:a"},
		{`{"instruction": "a", "input": "b", "output": "ccc"} {"instruction": "d", "input": ""}`, "", "u:a\n\nb >3 | u:d"},
		{`{"instruction": "a", "input": "b", "text": "c"}`, "text=instruction", "u:a\n\nb"},
		{`{"prefix": "s", "prompt_0": "a", "output_tokens_count_0": 2, "prompt_1": "b", "output_tokens_count_1": 3}`, "", "s:s u:a >2, u:b >3"},
		{`{"conversation_id": 1, "input_length": 5} {"conversation_id": 1, "input_length": 6}`, "", "u:5, u:6"},
		{"threadId,createdAt,prompt,system\nx,2026-01-31 09:00:02 UTC,b,s\nx,2026-01-31 09:00:00 UTC,a,s\n", "", "s:s u:a @0s, u:b @2s"},
		{"id;prompt\n1;007\n2;Bild, text, Ton\n", "", "u:007 | u:Bild, text, Ton"},
		{"kind,prompt\ntext,a\nimage,b\n", "", "u:a | u:b"},
		{"prompt\na\nb; c\nd; e\n", "", "u:a | u:b; c | u:d; e"},
		{"Export\nNr;Frage\n07;1,5\n7;text\n", "session=Nr,text=Frage", "u:1,5 | u:text"},
		{`{"a": {"b": ["x", "y"]}, "n": "{\"out\": 4}"}`, "text=a.b.1,output_tokens=n.out", "u:y >4"},
		{`{"chat_id": 1, "prompt": "a"} {"chat_id": 1, "prompt": "b"}`, "session=", "u:a | u:b"},
		{"thread_id,ts,speaker,message\n1,1700000001,assistant,bb\n1,1700000000,user,a\n2,1700000000,user,c\n", "", "u:a >2 | u:c"},
		{`{"dialog": [` + answered + `]}`, "messages=dialog", "u:q >1"},
		{`{"prompt": [` + asked + `]}`, "", "u:q"},
		{"[" + answered + "," + asked + "]\n[" + answered + "]\n", "", "u:q >1, u:q | u:q >1"},
		{"[[" + answered + "],\n[" + asked + "]]", "", "u:q >1 | u:q"},
		{`{"text": "a \" NaN", "output_length": NaN}`, "", `u:a " NaN`},
		{`{"text": {"0": "a", "1": "b"}, "output_length": {"0": null, "1": 2.0}}`, "", "u:a | u:b >2"},
		{"text\nGr\xfc\xdfe \x80\n", "", "u:Grüße €"},
		{`{"hash_ids": [1, 2], "input_length": 20} {"hash_ids": [1], "input_length": 3}`, "", "u:16 u:4 | u:3"},
		{`{"id": 4, "parent_id": 3, "role": "user", "content": "d"} {"id": 1, "parent_id": null, "role": "user", "content": "a"}
		  {"id": 2, "parent_id": 1, "role": "assistant", "content": "b"} {"id": 3, "parent_id": 1, "role": "assistant", "content": "ccc"}`, "", "u:a >3, u:d"},
		{`{"text": "a", "latency_ms": 5}`, "", `u:a{"latency_ms":5}`}, // a native row keeps its meaning
	} {
		file, err := guess(c.text, Options{Columns: c.columns})
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := sketch(file); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestTablesAreNeverGuessedAt(t *testing.T) {
	for _, c := range []struct{ text, columns, want string }{
		{`{"prompt": "a", "question": "b"}`, "", "--columns text=prompt or --columns text=question"},
		{"created_at,started_at,prompt_tokens\n1,2,3\n", "", "--columns time=created_at or --columns time=started_at"},
		{"thread_id,in,out\na,1,2\n", "", "--columns session=thread_id,time=COLUMN,latency_ms=COLUMN,prompt_tokens=COLUMN,output_tokens=COLUMN"},
		{"input,output\n120,30\n", "", "not one that Parley knows"},
		{"ts,prompt_tokens\n1.5,3\n", "", "give its unit with --time-unit"},
		{`{"prompt": "a", "history": [["b", "c"]]}`, "", "to leave it out give --columns text=prompt"},
		{`{"prompt": "a", "tokens_out": "n/a"}`, "", `tokens_out is "n/a"`},
		{`{"prompt": "a"} {"prompt": null}`, "", "the row has no prompt"},
		{`{"prompt_tokens": 5, "cached_tokens": 6}`, "", "more than the prompt's 5 tokens"},
		{`{"prompt": "a"}`, "session=conv", "no such column; its columns are prompt"},
		{`{"prompt": "a"}`, "user=conv", "KEY is one of session, time,"},
		{`{"prompt": "a"}`, "text=a,text=b", "text twice"},
		{`{"hash_ids": [1], "input_length": 600}`, "", "--block-size"},
		{`{"hash_ids": [1, 2], "input_length": 20} {"hash_ids": [1, 2], "input_length": 40}`, "", "--block-size"},
		{"text\n\xcf\xf0\xe8\xe2\xe5\xf2\n", "", "not valid UTF-8"},
		{"text\né\n\xe9\n", "", ":3: the line is not valid UTF-8"},
		{`{"text": {"0": "a", "1": "b"}, "delay": {"0": 1}}`, "", "whose rows differ"},
		{`{"id": 1, "parent_id": 1, "role": "user", "content": "a"}`, "", "circle"},
	} {
		if _, err := guess(c.text, Options{Columns: c.columns}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestLinesArePromptsOnlyInATextFile(t *testing.T) {
	const lines = "Input, output or both?\r\n\r\nName three, please, now.\r\n"
	for _, c := range []struct{ name, text, want string }{
		{"a.txt", lines, "u:Input, output or both? | u:Name three, please, now."},
		{"a.txt", "prompt\toutput_tokens\na\t3\n", "u:a >3"},
		{"a.csv", "Why?\nHow?\n", ""},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path, Options{})
		if (err != nil) != (c.want == "") || err == nil && sketch(file) != c.want {
			t.Errorf("%s with %q: got %v, %v, want %q", c.name, c.text, file, err, c.want)
		}
	}
}

func TestATableOfRequestsIsALog(t *testing.T) {
	// The rows are out of order, and one failed.
	const body = "a,2026-01-31 09:00:05 UTC,150,30,500,x\nb,2026-01-31 09:00:01 UTC,90,,10,x\na,2026-01-31 09:00:00 UTC,100,20,2000,x\n"
	for _, c := range []struct{ text, columns string }{
		{"conversation_id,created_at,prompt_tokens,completion_tokens,latency_ms,tenant\n" + body, ""},
		{"conv,when,usage.in,usage.out,took,tenant\n" + body, "session=conv,time=when,prompt_tokens=usage.in,output_tokens=usage.out,latency_ms=took"},
		{`{"threadId": "a", "ts": 1700000000, "duration_s": 2, "usage": {"input_tokens": 100, "output_tokens": 20}, "tenant": "x"}
		  {"threadId": "b", "ts": 1700000001, "usage": null}
		  {"threadId": "a", "ts": 1700000005, "usage": {"input_tokens": 30, "cache_read_input_tokens": 120, "output_tokens": 30}}`, ""},
	} {
		file := mustGuess(t, c.text, Options{Columns: c.columns})
		if file.Len() != 1 || file.Turns() != 2 || file.Skipped.Rows != 1 || file.table.logged.Input != 250 || file.table.logged.Output != 50 {
			t.Fatalf("%s: got %s, with the totals %v", c.text, sketch(file), file.table.logged)
		}
		next := file.At(0).Turns[1]
		if next.Reset || next.At != nil || next.Extra != nil || *next.Think != 3*time.Second {
			t.Errorf("%s: the second turn is %+v, want one that adds to the history after 3s", c.text, next)
		}
		if !strings.HasSuffix(file.Notes[0], `names them: "tenant"`) {
			t.Errorf("%s: the notes are %q", c.text, file.Notes)
		}
	}
}

func TestATableOfMessageListsIsALog(t *testing.T) {
	const text = `{"at": 1700000000, "sent": [` + asked + `], "response": "a"} {"at": 1700000004, "sent": [` + answered + "," + asked + "]}"
	if file := mustGuess(t, text, Options{Columns: "time=at,messages=sent"}); file.Len() != 1 || file.Turns() != 2 {
		t.Errorf("got %s, want one session of two turns", sketch(file))
	}
}
