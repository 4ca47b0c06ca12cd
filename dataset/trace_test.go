package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func openTrace(t *testing.T, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(path, Options{})
}

// outline writes a line for each turn: session, time, think time, parts as tokens#id, and output.
func outline(t *testing.T, src Source) string {
	t.Helper()
	var b strings.Builder
	for _, s := range all(src) {
		for _, turn := range s.Turns {
			if !turn.Reset {
				t.Errorf("a turn of %s would add its whole prompt to the history", s.ID)
			}
			fmt.Fprintf(&b, "\n%s at %v", s.ID, *turn.At)
			if turn.Think != nil {
				fmt.Fprintf(&b, " after %v", *turn.Think)
			}
			for _, p := range turn.Input[0].Parts {
				if fmt.Fprintf(&b, " %d", p.Tokens); p.Key != 0 {
					fmt.Fprintf(&b, "#%x", p.Key^blockMask)
				}
			}
			fmt.Fprintf(&b, " > %d", turn.Output)
		}
	}
	return b.String()
}

func TestTraceExamples(t *testing.T) {
	for name, want := range map[string]string{
		"mooncake.jsonl": `
row-1 at 0s 512#0 188#1 > 20
row-2 at 150ms 512#0 512#2 > 30
row-3 at 900ms 512#0 512#2 252#3 > 10`,
		"bailian.jsonl": `
1 at 500ms 16#7 4#8 > 10
1 at 1.25s 16#7 16#a 16#b > 15
2 at 750ms 16#9 16#7 > 5`,
		"weka.json": `
fix-a-test at 0s 64#100000001 64#100000002 12 > 20
fix-a-test at 1.5s after 750ms 64#100000001 64#100000002 64#100000004 8 > 30
fix-a-test/search at 500ms 64#100000003 > 10
fix-a-test/search at 750ms after 100ms 64#100000003 32 > 10`,
		"azure.csv": `
row-1 at 0s 300 > 20
row-2 at 250.0001ms 120 > 35
row-3 at 750ms 980 > 5`,
		"burstgpt.csv": `
a at 1m40s 200#0 > 30
a at 1m43s after 2s 250#0 > 20
row-2 at 1m41s 50 > 10`,
	} {
		t.Run(name, func(t *testing.T) {
			file, err := Open("../examples/"+name, Options{})
			if err != nil {
				t.Fatal(err)
			}
			if format, _, _ := strings.Cut(name, "."); file.Format != format {
				t.Errorf("read as %s", file.Format)
			}
			if got := outline(t, file); got != want {
				t.Errorf("got%s\nwant%s", got, want)
			}
			wantSessions(t, mustRead(t, mustWrite(t, file)), all(file))
		})
	}
}

func bailianLine(id, parent, second, output int) string {
	return fmt.Sprintf(`{"chat_id":%d,"parent_chat_id":%d,"timestamp":%d,"input_length":9,"output_length":%d,"hash_ids":[1]}`+"\n",
		id, parent, second, output)
}

func wekaLine(scope, requests string) string {
	return `{"id":"w","block_size":4,"hash_id_scope":"` + scope + `","requests":[` + requests + "]}\n"
}

const (
	wekaRequest = `{"t":0,"in":4,"out":1,"hash_ids":[5]}`
	azureHead   = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	burstHead   = "Timestamp,Session ID,Elapsed time,Request tokens,Response tokens\n"
)

func TestTraceOddities(t *testing.T) {
	for _, c := range []struct{ name, text, want, note string }{
		{"a child before its parent", bailianLine(2, 1, 5, 2) + bailianLine(1, -1, 3, 1), "\n1 at 3s 9#1 > 1\n1 at 5s 9#1 > 2", ""},
		{"a parent past the cut", bailianLine(2, 1, 5, 2), "\n2 at 5s 9#1 > 2", "1 of 1 requests have no earlier parent"},
		{"a failure within a chain", bailianLine(1, -1, 1, 1) + bailianLine(2, 1, 2, 0) + bailianLine(3, 2, 3, 3),
			"\n1 at 1s 9#1 > 1\n1 at 3s 9#1 > 3", "left out 1 of 3"},
		{"a second child", bailianLine(1, -1, 1, 1) + bailianLine(2, 1, 2, 2) + bailianLine(3, 1, 3, 3) + bailianLine(4, 3, 4, 4) + bailianLine(5, 2, 5, 5),
			"\n1 at 1s 9#1 > 1\n1 at 2s 9#1 > 2\n1 at 5s 9#1 > 5\n3 at 3s 9#1 > 3\n3 at 4s 9#1 > 4", "1 of 5 requests branch"},
		{"a retry after a failed child", bailianLine(1, -1, 1, 1) + bailianLine(2, 1, 2, 0) + bailianLine(3, 1, 3, 3) + bailianLine(4, 2, 4, 4),
			"\n1 at 1s 9#1 > 1\n1 at 3s 9#1 > 3\n4 at 4s 9#1 > 4", "1 of 4 requests branch"},
		{"a sub-agent logged at its end", wekaLine("global",
			`{"t":80,"type":"subagent","duration_ms":60500,"requests":[{"t":0,"in":3,"out":1},{"t":6,"in":3,"out":2}]}`),
			"\nw/agent-0 at 19.5s 3 > 1\nw/agent-0 at 25.5s 3 > 2", "sub-agent"},
		{"a sub-agent in the background", wekaLine("global",
			`{"t":8,"type":"subagent","status":"async_launched","duration_ms":null,"requests":[{"t":0,"in":3,"out":1}]}`),
			"\nw/agent-0 at 8s 3 > 1", "sub-agent"},
		{"a sub-agent within a sub-agent", wekaLine("global",
			`{"t":30,"duration_ms":25000,"requests":[{"t":20,"duration_ms":18000,"requests":[{"t":0,"in":3,"out":1}]}]}`),
			"\nw/agent-0/agent-0 at 7s 3 > 1", "sub-agent"},
		{"local ids", wekaLine("local", wekaRequest) + wekaLine("local", wekaRequest),
			"\nw at 0s 4#100000005 > 1\nw+ at 0s 4#200000005 > 1", "start together"},
		{"global ids", wekaLine("global", wekaRequest) + wekaLine("global", wekaRequest), "\nw at 0s 4#5 > 1\nw+ at 0s 4#5 > 1", ""},
		{"a sub-agent on its parent's clock", wekaLine("global", `{"t":9,"type":"subagent","requests":[{"t":10,"in":3,"out":1}]}`),
			"\nw/agent-0 at 10s 3 > 1", "sub-agent"},
		{"a sub-agent on its own clock, slow to begin", wekaLine("global", `{"t":4,"type":"Subagent","requests":[{"t":3,"in":3,"out":1}]}`),
			"\nw/agent-0 at 7s 3 > 1", "sub-agent"},
		{"prompts that grow, shrink and branch", wekaLine("global", `{"t":0,"in":8,"out":1,"hash_ids":[1,2]},`+
			`{"t":1,"in":12,"out":1,"hash_ids":[1,2,3]},{"t":2,"in":8,"out":1,"hash_ids":[1,2]},{"t":3,"in":12,"out":1,"hash_ids":[1,2,4]}`),
			"\nw at 0s 4#1 4#2 > 1\nw at 1s 4#1 4#2 4#3 > 1\nw at 2s 4#1 4#2 > 1\nw at 3s 4#1 4#2 4#4 > 1", ""},
		{"zones, out of order", azureHead + "2024-01-01 01:00:02+01:00,1,1\n2024-01-01T00:00:00Z,2,2\n", "\nrow-1 at 2s 1 > 1\nrow-2 at 0s 2 > 2", ""},
		{"a follow-up before the reply ended", burstHead + "1,s,9,5,1\n2.0,s,1,4,1\n", "\ns at 1s 5#0 > 1\ns at 2s after 0s 4#0 > 1", "start alike"},
		{"rows on one line", `[{"timestamp":0,"hash_ids":[1]},{"timestamp":0,"hash_ids":[2]}]`, "\nrow-1 at 0s 512#1 > 0\nrow-2 at 0s 512#2 > 0", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			file, err := openTrace(t, c.text)
			if err != nil {
				t.Fatal(err)
			}
			if got := outline(t, file); got != c.want {
				t.Errorf("got%s\nwant%s", got, c.want)
			}
			if !strings.Contains(strings.Join(file.Notes, "\n"), c.note) {
				t.Errorf("notes %q lack %q", file.Notes, c.note)
			}
		})
	}
}

func TestTraceFaults(t *testing.T) {
	for text, want := range map[string]string{
		bailianLine(1, -1, 1, 1) + bailianLine(1, -1, 2, 1):          "trace:2: chat_id 1 appears twice",
		strings.Replace(bailianLine(1, -1, 1, 1), "[1]", "[1,2]", 1): "trace:1: hash_ids has 2 ids for a prompt of 9 tokens",
		wekaLine("local", wekaRequest+`,{"t":1,"in":4}`):             "trace:1: requests[1]: out is missing",
		wekaLine("team", wekaRequest):                                `trace:1: hash_id_scope is "team"`,
		azureHead + "15:46.7,1,1\n":                                  `trace:2: timestamp is "15:46.7"`,
		burstHead + "5,s,1,5,1\n2,s,1,4,1\n":                         "trace:3: the timestamp is 3s earlier",
		burstHead + "5,s,1,5,0\n":                                    "no request has both a prompt and a reply",
	} {
		if _, err := openTrace(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestManyInterleavedSessions(t *testing.T) {
	const sessions = 3*chunkLen + 1
	table := new(table)
	for n := range 2 * sessions {
		if first := table.add(fmt.Append(nil, n%sessions), row{at: time.Duration(n)}); first != (n < sessions) {
			t.Fatalf("row %d: first is %v", n, first)
		}
	}
	for i := range sessions {
		s := table.session(i)
		if s.ID != fmt.Sprint(i) || len(s.Turns) != 2 || *s.Turns[1].At != time.Duration(sessions+i) {
			t.Fatalf("session %d is %+v", i, s)
		}
	}
}

func TestWholePromptsInANativeSessionAreNoted(t *testing.T) {
	const text = `{"session_id":"a","hash_ids":[1]} {"session_id":"a","hash_ids":[1,2]} {"session_id":"a","hash_ids":[3]}`
	wantChatNotes(t, mustOpenChat(t, text, Options{}), "history: 1; if each row is a whole prompt, give --input-format mooncake")
	if file := mustOpenChat(t, text, Options{Format: "mooncake"}); len(file.Notes) > 0 || !file.At(0).Turns[1].Reset {
		t.Errorf("got %+v with notes %q", file.At(0), file.Notes)
	}
}

func TestMooncakeRowsAreWholePromptsWithoutHashIDs(t *testing.T) {
	const text = `{"session_id":"a","timestamp":0,"input_length":10} {"session_id":"b","timestamp":1,"input_length":7}
{"session_id":"a","timestamp":2,"input_length":30}`
	o := Options{Format: "mooncake"}
	file := mustOpenChat(t, text, o)
	if got, want := outline(t, file), "\na at 0s 10#0 > 0\na at 2ms 30#0 > 0\nb at 1ms 7 > 0"; got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
	wantNote(t, file, "start alike")
	wantReadBack(t, text, o)
}

func TestBlockSizeOption(t *testing.T) {
	const lengths = `"input_length":20,"output_length":1,"hash_ids":[1,2,3]`
	for i, text := range []string{
		`{"timestamp":0,` + lengths + `}`,
		`{"session_id":"a",` + lengths + `}`,
		`{"turns":[{` + lengths + `}]}`,
		`{"chat_id":1,"parent_chat_id":-1,"timestamp":0,` + lengths + `}`,
		`{"hash_id_scope":"global","requests":[{"t":0,"in":20,"out":1,"hash_ids":[1,2,3]}]}`,
	} {
		hasOwnSize := i >= 3 // in the other formats, 8 is inferred
		if _, err := openChat(t, text, Options{}); hasOwnSize != (err != nil) || hasOwnSize && !strings.Contains(err.Error(), "--block-size (8 fits this row)") {
			t.Errorf("%s: got %v", text, err)
		}
		if _, err := openChat(t, text, Options{BlockSize: 4}); err == nil {
			t.Errorf("%s: three blocks of 4 were taken for 20 tokens", text)
		}
		file := mustOpenChat(t, text, Options{BlockSize: 8})
		want := []Part{{Tokens: 8, Key: 1 ^ blockMask}, {Tokens: 8, Key: 2 ^ blockMask}, {Tokens: 4, Key: 3 ^ blockMask}}
		if got := file.At(0).Turns[0].Input[0].Parts; !slices.Equal(got, want) || len(file.Notes) > 0 {
			t.Errorf("%s: got %v with notes %q", text, got, file.Notes)
		}
		wantReadBack(t, text, Options{BlockSize: 8})
	}
}
