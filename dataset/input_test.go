package dataset

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func guess(text string, o Options) (*File, error) {
	o.Stdin = strings.NewReader(text)
	o.CountTokens = func(s string) int { return len(s) }
	return Open("-", o)
}

func mustGuess(t *testing.T, text string, o Options) *File {
	t.Helper()
	file, err := guess(text, o)
	if err != nil {
		t.Fatalf("%v in\n%q", err, text)
	}
	return file
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func asGzip(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text) // a buffer never fails
	_ = w.Close()
	return b.String()
}

// savedForms holds the same three rows, as people save them.
func savedForms() map[string]string {
	const clean = `{"session_id": "7", "delay": 1.5, "text": "42, \"é\" 😀"}
{"input_length": 1200, "output_length": 3}
{"session_id": "7", "hash_ids": [5], "input_length": 9}
`
	const table = "session_id,delay,text,input_length,output_length,hash_ids\n7,1.5,\"42, \"\"é\"\" 😀\",,,\n,,,1200,3,\n7,,,9,,[5]\n"
	array := "[" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",") + "]"
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, []byte(array), "", "\t") // a fault would show in the test
	return map[string]string{
		"clean": clean, "array": array, "pretty array": pretty.String(),
		"pretty objects":   strings.ReplaceAll(strings.Trim(pretty.String(), "[]"), "},", "}"),
		"BOM, CRLF, blank": "\ufeff\r\n" + strings.ReplaceAll(clean, "\n", "\r\n \r\n"),
		"joined with BOMs": strings.ReplaceAll(clean, "\n", "\n\ufeff"),
		"UTF-16":           asUTF16("\ufeff"+clean, binary.LittleEndian),
		"UTF-16BE, no BOM": asUTF16(clean, binary.BigEndian),
		"gzip of UTF-16":   asGzip(asUTF16("\ufeff"+table, binary.BigEndian)),
		"loose values": `{"Session ID": 7.0, " DELAY ": "1.5", "Text": "42, \"é\" 😀", "seed": null}
{"session_id": null, "Input-Length": 1200.0, "outputLength": " 3 "}
{"sessionId": 7, "hash_ids": ["5.0"], "input_length": 9e0}`,
		"CSV": table, "CSV with CR": strings.ReplaceAll(table, "\n", "\r"),
		"CSV with a title": "[Draft] 5\" \"load, day 2\n,,\n" + strings.Replace(table, "\n", "\n,,,,,\n\n", 1),
		"semicolons":       "sep=;\nSession ID;Delay;Text;Input Length;Output Length;hash_ids;\r\n7;1,5;\"42, \"\"é\"\" 😀\";;;;\r\n;;;1.200;3,0;;\r\n7;;;9;;[5];\r\n",
		"tabs and index":   "\tsession_id\tdelay\ttext\tinput_length\toutput_length\thash_ids\n0\t7.0\t1.5\t\"42, \"\"é\"\" 😀\"\t\t\t\n1\t\t\t\t1,200\t3\t\n2\t7\t\t\t9\t\t[5]\n",
	}
}

func TestSavedFormsGiveTheSameSessions(t *testing.T) {
	want := Sessions{
		{ID: "7", Turns: []Turn{
			{Input: user(Part{Text: `42, "é" 😀`})},
			{Input: user(Part{Tokens: 9, Key: 5 ^ blockMask}), Think: new(1500 * time.Microsecond)},
		}},
		{ID: "row-2", Turns: []Turn{{Input: user(Part{Tokens: 1200}), Output: 3}}},
	}
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) { wantSessions(t, mustGuess(t, text, Options{}), want) })
	}
}

func TestCSVTextIsKeptAsWritten(t *testing.T) {
	file := mustGuess(t, "text;stream_options\n1,50;TRUE\n\" [1]\n\";\n", Options{})
	wantSessions(t, file, Sessions{
		{ID: "row-1", Turns: []Turn{{Input: user(Part{Text: "1,50"}), Extra: json.RawMessage(`{"stream_options":true}`)}}},
		{ID: "row-2", Turns: []Turn{{Input: user(Part{Text: " [1]\n"})}}},
	})
}

const goodRow = `{"text": "a"}` + "\n"

var savedFaults = []struct{ text, want string }{
	{"[\n" + goodRow + ",\n{\n\"delay\": -1\n}]", ":5: delay is negative"},
	{"[{\n\"text\": \"a\"\n\"delay\": 1}]", ":3: bad JSON"},
	{"{\n\"text\":\n\"\xe9\"}", ":3: the line is not valid UTF-8"},
	{goodRow + `{"text": "a"` + "\n" + goodRow, ":2: bad JSON: the object is not closed"},
	{goodRow + `{"text": "a` + "\n" + goodRow, ":2: bad JSON"},
	{"[" + goodRow, ":2: bad JSON: the array is not closed"},
	{"[" + goodRow + "][" + goodRow + "]", ":2: bad JSON: found"},
	{"# a remark\n" + goodRow, `:1: bad JSON: found "# a remark"`},
	{goodRow + `{"text": "b", "timestamp": 5}`, ":1: timestamp is missing"},
	{"[]", ": the file has no turns"},
	{asUTF16("\ufeff"+goodRow+`{"text": "`, binary.LittleEndian) + "\x00\xd8\"\x00}\x00", ":2: the line is not valid UTF-8"},
	{asGzip(goodRow)[:20], ": the gzip data is damaged"},
	{"PK\x03\x04", ": the file is a zip archive"},
	{"\x00\x00\x00\x00\x00", ": the file is not text"},
	{"title\ntext,delay\n\"a\nb\",1\nc,x\n", `:5: delay is "x"`},
	{"text,delay\na,1\n\"b,2\nc,3\n", ":3: bad CSV"},
	{"text,delay\na, b,1\n", `:2: cell 3 ("1") has no column name`},
	{"text,delay\na\n", ":2: the row fills 1 of the header's 2 columns"},
	{"text,Text\na,b\n", `:1: the column "Text" appears twice`},
	{"input_length;delay\n1.000;5\n", ":2: input_length is 1.000, whose mark may"},
	{"input_length\n\"1,000\"\n", ":2: input_length is 1,000, whose mark may"},
	{"session_id,input_length\na,5\nTotal,5\n", `:3: the row "Total" looks like a sum`},
	{"session_id,input_length\n1.23457E+11,5\n", ":2: session_id is 1.23457E+11, which seems to have lost digits"},
	{"name,age\nx,3\n", `:2: the format is not one that Parley knows (keys found: "name", "age")`},
	{`{"input_lenght": 5}`, `:1: the key "input_lenght" is unknown, but close to input_length; write that, or put it under "extra"`}, //nolint:misspell // the slip is the test
	{"text,dealy\na,1\n", `:2: the key "dealy" is unknown, but close to delay`},
	{`{"text": "a", "delay_ms": 5}`, `:1: the key "delay_ms" is unknown, but close to delay`},
	{goodRow + `{"prompt": "a", "output_length": 5}`, `:2: the key "prompt" belongs to another format`},
	{goodRow + `{"name": "a"}`, ":2: the row has no key that Parley knows"},
	{goodRow + `{"turns": [{"text": "a"}]}`, ":2: the row looks like the format multi_turn"},
	{`{"hash_ids": [1]}` + "\n" + `{"session_id": 1, "hash_ids": [1]}`, ":2: the row looks like the format native"},
	{`{"turns": [{"text": "a"}, {"text": "b", "audio": "c.wav"}]}`, `:1: turn 2: "audio" is media`},
	{`{"turns": [{"delay": 1}]}`, ":1: turn 1: it has no text"},
	{`{"turns": []}`, ":1: the row has no turns"},
	{`{"texts": ["a"], "text": "b"}`, ":1: the row gives its input twice"},
}

func TestSavedFaultsNameTheirLine(t *testing.T) {
	for _, c := range savedFaults {
		_, err := guess(c.text, Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "stdin"+c.want) || !strings.Contains(err.Error(), "; ") {
			t.Errorf("%q: got %v, want %s…; and a cure", c.text, err, c.want)
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ start, repeat, want string }{
		{`{"text": `, "[", "nests more than"},
		{`{"text": "`, strings.Repeat("a", 1<<16), "longer than 256 MiB"},
		{"", asGzip(strings.Repeat(" ", 1<<20)), "unpacks to more than"},
	} {
		_, err := Open("-", Options{Stdin: io.MultiReader(strings.NewReader(c.start), &endless{text: c.repeat})})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestFolderFaultNamesItsFile(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("a.jsonl", goodRow+`{"session_id": "s", "delay": 1}`)
	write("b.csv", "session_id,delay\ns,\n")
	write("README", "words")
	file, err := Open(dir, Options{})
	if err != nil || file.Len() != 2 || file.Turns() != 3 || !strings.Contains(file.Notes[0], `"README"`) {
		t.Fatalf("got %+v, %v", file, err)
	}
	write("c.jsonl", `{"session_id": "s"}`)
	if _, err := Open(dir, Options{}); err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "b.csv")+":2: delay is missing") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownSamplesAreRefused(t *testing.T) {
	for name, key := range map[string]string{
		"swe_agent_marshmallow.json": "trajectory", "burstgpt_3_sessions.jsonl": "arrival_ms",
	} {
		_, err := Open("../../shared/data/"+name, Options{})
		if _, statErr := os.Stat("../../shared/data"); statErr != nil {
			t.Skip("the public samples are absent")
		}
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzOpen holds for every format that a file is either refused by name, or can be written and read again.
func FuzzOpen(f *testing.F) {
	var seeds []string
	for _, text := range savedForms() {
		seeds = append(seeds, text)
	}
	for _, c := range savedFaults {
		seeds = append(seeds, c.text)
	}
	paths, _ := filepath.Glob("../examples/*.[jc]s*") // the pattern is valid
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		seeds = append(seeds, string(text))
	}
	for _, text := range seeds {
		f.Add(text, uint8(0))
	}
	names := append([]string{""}, Formats()...)
	f.Fuzz(func(t *testing.T, text string, format uint8) {
		o := Options{KeepRows: format&1 == 0}
		if int(format/2) < len(names) {
			o.Format = names[format/2]
		}
		file, err := guess(text, o)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "stdin:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if o.Format != "native" {
			o.Format = ""
		}
		wantSessions(t, mustGuess(t, mustWrite(t, file), o), all(file))
	})
}

func TestAzureAsASpreadsheetSavesIt(t *testing.T) {
	file := mustGuess(t, "Timestamp;Context Tokens;Generated Tokens\n2024/03/01 10:00:00;5;6\n2024/03/01 10:00:02;7;8\n", Options{})
	if turn := file.At(1).Turns[0]; file.Format != "azure" || *turn.At != 2*time.Second || turn.Output != 8 {
		t.Errorf("got %s, %+v", file.Format, turn)
	}
}

func TestFaultsNameTheLineWithinARecord(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"delay\": 1,\n\"input_length\": \"1.5\"\n}":                                       ":3: input_length has a fraction",
		"{\"block_size\": 4, \"requests\": [\n" + wekaRequest + ",\n{\"t\": 1,\n\"in\": -4}]}": ":4: requests[1]: in is negative",
		"{\"block_size\": 4, \"requests\": [\n" + wekaRequest + ",\n{\"t\": 1}]}":              ":3: requests[1]: in is missing",
		"[\n{\"conversations\": [\n{\"from\": \"me\"}]}]":                                      ":3: conversations, message 1: from",
		"{\"turns\": [\n{\"text\": \"a\"},\n{\"txet\": \"b\"}]}":                               ":3: turn 2:",
		"```json\n[\n {\n  \"text\": \"a\"\n }\n]\n```":                                        ":1: bad JSON: found \"```json\"",
	} {
		if _, err := openChat(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
