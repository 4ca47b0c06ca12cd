package dataset

import (
	"strings"
	"testing"
)

const (
	asked    = `{"role": "user", "content": "q"}`
	answered = asked + `, {"role": "assistant", "content": "a"}`
)

func TestRefusalsGiveTheTrueCause(t *testing.T) {
	const isLog = "the file is a log of requests"
	for _, c := range []struct{ text, want string }{
		{`{"messages": [` + asked + "]}\n" + `{"messages": [` + answered + "," + asked + "]}", ":2: " + isLog},
		{`{"messages": [` + answered + "," + asked + "]}\n" + `{"messages": [` + asked + "]}", ":1: " + isLog},
		{`{"id": 1, "messages": [` + answered + "]}\n" + `{"id": 1, "messages": [` + answered + "," + answered + "]}", ":2: " + isLog},
		{`{"usage": {}, "messages": [` + answered + "]}\n" + `{"usage": {}, "messages": [` + answered + "," + answered + "]}", ":2: " + isLog},
		{`{"session_id": "a", "agent": {}, "steps": []}`, "in ATIF, which Parley does not read"},
		{`{"text": "a", "spawns": ["b"]}`, `give --input-format dag_jsonl`},
		{`{"thread": 1, "role": "user", "content": "q"}`, "does not say of which conversation"},
		{`{"role": "assistant", "text": "a", "output_length": 5}`, "each row of this format is sent as a request"},
		{`{"messages": [{"role": "user", "content": ["q"]}]}`, `the part "q"`},
		{`{"messages": [{"role": "user", "content": [{"type": "text", "content": "q"}]}]}`, "which servers do not take"},
		{`{"messages": [{"role": "user", "content": [{"type": "image_url", "value": "a.png"}]}]}`, "which servers do not take"},
		{"id,conversations\na,\"[{'from': 'human', 'value': 'q'}]\"\n", "Python prints a list"},
		{"Why?\nName three, please.\nExplain.\n", ":1: the file is neither JSON nor CSV"},
		{"Nr;Frage\n1;Hallo\n2;Bild, text, Ton\n3;Eins, zwei, drei\n", `(keys found: "Nr", "Frage")`},
	} {
		if _, err := guess(c.text, Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestConversationsThatStartAlikeAreNoLog(t *testing.T) {
	file := mustGuess(t, `{"messages": [`+answered+`]}`+"\n"+`{"messages": [`+answered+","+answered+"]}", Options{})
	if !strings.Contains(strings.Join(file.Notes, ""), "goes on from: 1") {
		t.Errorf("the notes are %q", file.Notes)
	}
	if file.Len() != 2 || file.Turns() != 3 {
		t.Errorf("got %d sessions and %d turns, want 2 and 3", file.Len(), file.Turns())
	}
}
