package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/calllog"
)

// loggedCall returns a recording's line. Its messages are names, whose first letter is the role, and the last is the reply,
// or "?". Each message has 100 tokens, and the chat template adds 4 for each and 3 more.
func loggedCall(start, end float64, messages string, edits ...func(*calllog.Call)) string {
	at := func(s float64) time.Time { return time.Unix(1_800_000_000, int64(s*1e9)) }
	c := calllog.Call{Start: at(start), OutputTokens: 100}
	if end > 0 {
		c.End = at(end)
	}
	roles := map[byte]string{'s': "system", 'u': "user", 'a': "assistant", 't': "tool"}
	for name := range strings.FieldsSeq(messages) {
		c.Prompt = append(c.Prompt, calllog.Message{Role: roles[name[0]], Hash: name, Bytes: 400})
	}
	last := len(c.Prompt) - 1
	if c.Prompt[last].Hash != "?" {
		c.Reply = &c.Prompt[last]
	}
	c.Prompt, c.PromptTokens = c.Prompt[:last], 104*last+3
	for _, edit := range edits {
		edit(&c)
	}
	line, _ := json.Marshal(c)
	return string(line) + "\n"
}

func byAgent(session, agent, parent string) func(*calllog.Call) {
	return func(c *calllog.Call) { c.Session, c.Agent, c.Parent = session, agent, parent }
}

func openLog(t testing.TB, o Options, lines ...string) *File {
	t.Helper()
	o.Stdin = strings.NewReader(strings.Join(lines, ""))
	f, err := Open("-", o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// logOutline writes the sessions of src. A turn is its messages' roles and lengths, with a letter for each key in order of
// appearance, then ">" and the reply if that is recorded. A "!" resets the history.
func logOutline(src Source) string {
	letters := map[uint64]byte{}
	describe := func(m Message) string {
		text := m.Role[:1] + ":"
		for _, p := range m.Parts {
			if text += p.Text; p.Text == "" {
				letters[p.Key] = cmp.Or(letters[p.Key], 'A'+byte(len(letters)))
				text += fmt.Sprintf("%c%d", letters[p.Key], p.Tokens)
			}
		}
		return text
	}
	var sessions []string
	for _, s := range allSessions(src) {
		var turns []string
		for _, turn := range s.Turns {
			var words []string
			if turn.Reset {
				words = append(words, "!")
			}
			for _, m := range turn.Input {
				words = append(words, describe(m))
			}
			if turn.Reply != nil {
				words = append(words, ">", describe(*turn.Reply))
			}
			turns = append(turns, strings.Join(words, " "))
		}
		sessions = append(sessions, strings.Join(turns, ", "))
	}
	return strings.Join(sessions, " | ")
}

func TestLogInference(t *testing.T) {
	call, x, y := loggedCall, byAgent("x", "", ""), byAgent("y", "", "")
	hidden := func(cached int) func(*calllog.Call) {
		return func(c *calllog.Call) { c.PromptTokens, c.CachedTokens = 607, &cached }
	}
	counts := func(start float64, session string, prompt, cached, output int) string {
		return call(start, start+1, "?", byAgent(session, "", ""), func(c *calllog.Call) {
			c.PromptTokens, c.CachedTokens, c.OutputTokens = prompt, &cached, output
		})
	}
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{"an id parts what messages would join", []string{call(0, 1, "u1 a1", x), call(2, 3, "u1 a1 u2 a2", y)},
			"u:A100 | u:A100 a:B100 u:C100"},
		{"an id joins what messages would part", []string{call(0, 1, "u1 a1", x), call(2, 3, "u2 a2", x)}, "u:A100, ! u:B100"},
		{"an id carries the history across new hashes", []string{call(0, 1, "s u1 a1", x), call(2, 3, "s' u1' a1' u2' a2'", x),
			call(4, 5, "s' u1' a1' u2' a2' u3' a3'", x), call(6, 7, "s^ u1^ a1^ u2^ a2^ u3^ a3^ u4^ a4^", x)}, "s:A100 u:B100, u:C100, u:D100, u:E100"},
		{"a changed system prompt is no restart", []string{call(0, 1, "s u1 a1", x), call(2, 3, "s2 u1 a1 u2 a2", x)},
			"s:A100 u:B100, ! s:C100 u:B100 a:D100 u:E100"},
		{"the longest prefix is continued, in any order", []string{call(4, 5, "u1 a1 u2 a2 u3 a3"), call(0, 1, "u1 a1"), call(2, 3, "u1 a1 u2 a2")},
			"u:A100, u:B100, u:C100"},
		{"a running call is not continued", []string{call(0, 5, "u1 ?"), call(2, 3, "u1 a1 u2 a2")}, "u:A100 | u:A100 a:B100 u:C100"},
		{"an unknown end and reply count", []string{call(0, 0, "u1 ?"), call(2, 3, "u1 a1 u2 a2")}, "u:A100, u:B100"},
		{"another reply continues nothing", []string{call(0, 1, "u1 a9"), call(2, 3, "u1 a1 u2 a2")}, "u:A100 | u:A100 a:B100 u:C100"},
		{"a system prompt is shared and continues nothing", []string{call(0, 1, "s ?"), call(2, 3, "s u1 a1"), call(4, 5, "s u2 a2")},
			"s:A100 | s:A100 u:B100 | s:A100 u:C100"},
		{"equal conversations stay whole", []string{call(0, 1, "u1 a1"), call(0, 1, "u1 a1"), call(2, 3, "u1 a1 u2 a2"), call(2, 3, "u1 a1 u2 a2")},
			"u:A100, u:B100 | u:A100, u:B100"},
		{"a branch shares the history", []string{call(0, 1, "u1 a1"), call(2, 3, "u1 a1 u2 a2"), call(4, 5, "u1 a1 u2 a3"), call(6, 7, "u1 a1 u2 a3 u3 a4")},
			"u:A100 > a:B100, u:C100 | u:A100 a:B100 u:C100, u:D100"},
		{"a trimmed prompt shares its opening", []string{call(0, 1, "s u1 a1", x), call(2, 3, "s u1 a1 u2 a2", x), call(4, 5, "s u2 a2 u3 a3", x)},
			"s:A100 u:B100, u:C100, ! s:A100 u:C100 a:D100 u:E100"},
		{"tool results are one message from the user", []string{call(0, 1, "u1 a1"), call(2, 3, "u1 a1 t1 t2 a2")}, "u:A100, u:B102C102"},
		{"reasoning that the next prompt drops", []string{call(0, 1, "u1 a1", func(c *calllog.Call) { c.OutputTokens = 900 }), call(2, 3, "u1 a1 u2 a2")},
			"u:A100 > a:B100, u:C100"},
		{"counts grow, then shrink to what is cached", []string{counts(0, "x", 1007, 0, 50), counts(2, "x", 1265, 1056, 50), counts(4, "x", 707, 607, 50)},
			"u:A1000, u:B200, ! u:A600C100"},
		{"sessions share what the second found cached", []string{counts(0, "x", 1007, 0, 50), counts(2, "y", 907, 800, 50)}, "u:A800B200 | u:A800C100"},
		{"a system prompt that the log lacks", []string{call(0, 1, "u1 a1", hidden(0)), call(2, 3, "u2 a2", hidden(500))}, "s:A493 u:B103 | s:A493 u:C103"},
		{"a reply that was not cached", []string{counts(0, "x", 1007, 0, 500), counts(2, "x", 3015, 1000, 50)}, "u:A1000 > a:B499, u:C1501"},
		{"the server held the history", []string{call(0, 1, "u1 a1", func(c *calllog.Call) { c.ID = "r1" }),
			call(2, 3, "?", func(c *calllog.Call) { c.Previous, c.PromptTokens = "r1", 265 })}, "u:A100, u:B50"},
	} {
		if got := logOutline(openLog(t, Options{Format: "recording"}, c.lines...)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestLogLeavesRoomForItsOwnTemplate(t *testing.T) {
	for _, template := range []struct{ perMessage, perPrompt int }{{3, 2}, {4, 3}, {5, 3}, {5, 24}} {
		var lines []string
		for session := range 4 {
			var prompt []calllog.Message
			tokens := template.perPrompt
			for n := range 4 {
				words := 3 + session + 5*n
				prompt = append(prompt, calllog.Message{Role: "user", Hash: fmt.Sprint("u", session, n), Bytes: 5 * words})
				reply := calllog.Message{Role: "assistant", Hash: fmt.Sprint("a", session, n), Bytes: 40}
				tokens += words + template.perMessage
				lines = append(lines, loggedCall(float64(n), 0, "?", func(c *calllog.Call) {
					c.Prompt, c.Reply, c.PromptTokens, c.OutputTokens = prompt, &reply, tokens, 8
				}))
				prompt, tokens = append(prompt, reply), tokens+8+template.perMessage
			}
		}
		got, _, _ := strings.Cut(logOutline(openLog(t, Options{}, lines...)), " |")
		if want := "u:A3, u:B8, u:C13, u:D18"; got != want {
			t.Errorf("%+v: got %s, want %s", template, got, want)
		}
	}
}

func TestLogTimesAndSubAgents(t *testing.T) {
	root := byAgent("x", "", "")
	lines := []string{
		loggedCall(10, 11, "u1 a1", root), loggedCall(20, 21, "u1 a1 u2 a2", root), loggedCall(24, 25, "u1 a1 u2 a2 u3 a3", root),
		loggedCall(12, 13, "u4 a4", byAgent("x", "a", "")), loggedCall(17, 18, "u4 a4 u5 a5", byAgent("x", "a", "")),
		loggedCall(14, 15, "u6 a6", byAgent("x", "b", "a")),
		loggedCall(22, 30, "u7 a7", byAgent("x", "c", "gone")),
		loggedCall(40, 41, "u8 a8", byAgent("y", "d", "e")), loggedCall(42, 43, "u9 a9", byAgent("y", "e", "d")),
	}
	times := func(f *File) (list []string) {
		for _, s := range allSessions(f) {
			for _, turn := range s.Turns {
				line := fmt.Sprint(s.ID, turn.Await)
				if turn.At != nil {
					line += fmt.Sprint("@", *turn.At)
				}
				if turn.Think != nil {
					line += fmt.Sprint("+", *turn.Think)
				}
				list = append(list, line)
			}
		}
		return list
	}
	f := openLog(t, Options{}, lines...)
	want := []string{"x[]@0s", "x[x/a]+2s", "x[]+3s", "x/a[]+1s", "x/a[x/b]+2s", "x/b[]+1s", "x/c[]+1s", "y/e[]@32s", "y/d[]+0s"}
	if got := times(f); !slices.Equal(got, want) || f.Len() != 2 {
		t.Errorf("got %d roots and %v, want 2 and %v", f.Len(), got, want)
	}
	var converted bytes.Buffer
	if err := Write(&converted, f); err != nil {
		t.Fatal(err)
	}
	if again := openLog(t, Options{}, converted.String()); !slices.Equal(times(again), want) || logOutline(again) != logOutline(f) {
		t.Errorf("converted, it is %v and %s", times(again), logOutline(again))
	}
	if got := times(openLog(t, Options{AllTimestamps: true}, lines...)); got[1] != "x[x/a]@10s+2s" || got[5] != "x/b[]@4s+1s" {
		t.Errorf("with all timestamps: %v", got)
	}
}

func TestLogFormats(t *testing.T) {
	const (
		first  = `[{"role": "user", "content": "q1"}]`
		second = `[{"role": "user", "content": "q1"}, {"role": "assistant", "content": "r1"}, {"role": "user", "content": "q2"}]`
		answer = `{"choices": [{"message": {"role": "assistant", "content": "r1"}}], "usage": {"prompt_tokens": %d, "completion_tokens": 5}}`
	)
	// In a line, $N is the call's number, $M its messages, $A its answer, $P its prompt's tokens, and $T and $E its start and end.
	for name, c := range map[string]struct{ line, more, format string }{
		"two bodies": {`{"time": $T, "latency_ms": 1000, "request": {"messages": $M}, "response": $A}`,
			`{"time": 1800000009, "status": 429, "request": {"messages": ` + first + `}, "response": {}}`, "requests"},
		"bodies beside headers": {`{"started_at": $T, "ended_at": $E, "request": {"headers": {}, "body": {"messages": $M}}, "response": {"body": $A}}`,
			`{"request": {"body": {"input": "q"}}, "response": {"body": {"object": "list", "usage": {"prompt_tokens": 1}}}}`, "requests"},
		"messages beside the answer": {`{"timestamp": $T000, "duration_s": 1, "messages": $M, "response": $A}`,
			`{"messages": ` + first + `, "response": {"error": {"message": "busy"}}}`, "requests"},
		"payloads with fresh trace ids": {`{"id": "c$N", "trace_id": "t$N", "call_type": "acompletion", "startTime": $T, "endTime": $E, "messages": $M, "response": $A}`,
			`{"id": "c1_hit", "call_type": "acompletion", "cache_hit": true, "startTime": 1800000009, "prompt_tokens": 9}`, "litellm"},
		"spend log": {`{"request_id": "c$N", "session_id": "t$N", "call_type": "acompletion", "cache_hit": "None", "startTime": $T, "endTime": $E, ` +
			`"prompt_tokens": $P, "completion_tokens": 5, "messages": "{}", "response": "{}", "proxy_server_request": {"messages": $M}}`,
			`{"request_id": "c3", "call_type": "", "status": "failure", "startTime": 1800000009, "prompt_tokens": 9}`, "litellm"},
	} {
		line := func(n, messages string, tokens, start int) string {
			return strings.NewReplacer("$N", n, "$M", messages, "$A", fmt.Sprintf(answer, tokens), "$P", fmt.Sprint(tokens),
				"$T", fmt.Sprint(1800000000+start), "$E", fmt.Sprint(1800000001+start)).Replace(c.line) + "\n"
		}
		f := openLog(t, Options{}, line("1", first, 9, 0), line("2", second, 24, 3), c.more)
		if got := logOutline(f); f.Format != c.format || got != "u:q1, u:q2" || *f.Logged != (Logged{33, 10}) || f.Skipped != (Skipped{Rows: 1}) {
			t.Errorf("%s: got %s, %s, %+v, skipped %+v", name, f.Format, got, *f.Logged, f.Skipped)
		} else if think := *f.At(0).Turns[1].Think; think != 2*time.Second {
			t.Errorf("%s: the think time is %v, want 2s", name, think)
		}
	}
}

func TestRequestLinesHaveATablesColumns(t *testing.T) {
	line := func(n int, messages string) string {
		return fmt.Sprintf(`{"chat_id": "c", "ts": %d, "created_at": %d, "prompt_tokens": 9, "usage": {"prompt_tokens": 9}, `+
			`"request": {"messages": [{"role": "user", "content": %q}]}, "response": "r"}`+"\n", 1800000000+n, 1800000000+5*n, messages)
	}
	log := line(0, "q1") + line(1, "q2")
	if _, err := Open("-", Options{Stdin: strings.NewReader(log)}); err == nil || !strings.Contains(err.Error(), "--columns time=ts or --columns time=created_at") {
		t.Errorf("got %v", err)
	}
	f := openLog(t, Options{Columns: "time=created_at"}, log, `{"chat_id": "torn`)
	if got := logOutline(f); got != "u:q1, ! u:q2" || f.At(0).ID != "c" || *f.At(0).Turns[1].Think != 5*time.Second {
		t.Errorf("got %s in %+v", got, f.At(0))
	}
}

func TestUnitInBrackets(t *testing.T) {
	f := openLog(t, Options{}, "Thread ID,Timestamp (s),Duration (ms),Input Tokens\na,0,1500,10\na,4,1500,20\n")
	if think := *f.At(0).Turns[1].Think; think != 2500*time.Millisecond {
		t.Errorf("the think time is %v, want 2.5s", think)
	}
}

func TestAnonymousLogsHoldOnlyParleysWords(t *testing.T) {
	own := strings.Fields(`session_id s timestamp delay think output_length parley messages reply reset true spawn await
		role system user assistant parts tokens key`)
	for _, name := range []string{"claude_code.jsonl", "codex.jsonl", "tracelab.jsonl", "table.csv", "requests.jsonl", "langfuse.jsonl", "otel.jsonl"} {
		f, err := Open("../examples/"+name, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := WriteAnonymous(&out, f, func(text string) int { return len(text) }); err != nil || out.Len() == 0 {
			t.Fatal(name, err)
		}
		for word := range strings.FieldsFuncSeq(out.String(), func(r rune) bool { return strings.ContainsRune("{}[]\":,.\n0123456789", r) }) {
			if !slices.Contains(own, word) {
				t.Errorf("%s: the output has %q", name, word)
			}
		}
	}
}

func TestLogCountsNoCallTwice(t *testing.T) {
	id := func(c *calllog.Call) { c.ID = "chatcmpl-7" }
	one, other := loggedCall(0, 1, "u1 a1", id), loggedCall(2, 3, "u2 a2", id)
	if f := openLog(t, Options{}, one, other, one, other); f.Turns() != 2 || *f.Logged != (Logged{214, 200}) {
		t.Errorf("got %d turns and %+v", f.Turns(), *f.Logged)
	}
}

func TestLogWithATornLine(t *testing.T) {
	whole := loggedCall(0, 1, "u1 a1")
	last := strings.TrimSpace(loggedCall(2, 3, "u1 a1 u2 a2"))
	for n := 1; n < len(last); n++ {
		if f := openLog(t, Options{}, whole, last[:n]); f.Turns() != 1 || !strings.Contains(strings.Join(f.Notes, ""), "not written in full") {
			t.Fatalf("%s: got %d turns and the notes %q", last[:n], f.Turns(), f.Notes)
		}
	}
}

// BenchmarkOpenLog reads conversations whose every request repeats the history. The speed should not fall, and the
// memory for a call should not grow, as they get longer.
func BenchmarkOpenLog(b *testing.B) {
	for _, turns := range []int{5, 50, 200} {
		b.Run(fmt.Sprint("turns=", turns), func(b *testing.B) {
			const calls = 1000
			var log bytes.Buffer
			var history []byte
			for i := range calls {
				if i%turns == 0 {
					history = nil
				}
				text := fmt.Sprint(i, strings.Repeat(" word", 40))
				history = fmt.Appendf(history, `{"role": "user", "content": %q}`, text)
				fmt.Fprintf(&log, `{"time": %d, "request": {"messages": [%s]}, "response": {"role": "assistant", "content": %q}}`+"\n", 1_800_000_000+i, history, text)
				history = fmt.Appendf(history, `, {"role": "assistant", "content": %q}, `, text)
			}
			heap := func() float64 {
				var m runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&m)
				return float64(m.HeapAlloc)
			}
			b.SetBytes(int64(log.Len()))
			var held float64
			for b.Loop() {
				before := heap()
				atEnd := readerFunc(func([]byte) (int, error) { held = heap() - before; return 0, io.EOF })
				f, err := Open("-", Options{Stdin: io.MultiReader(bytes.NewReader(log.Bytes()), atEnd)})
				if err != nil || f.Len() != calls/turns {
					b.Fatal(f, err)
				}
			}
			b.ReportMetric(held/calls, "held-B/call")
			b.ReportMetric(float64(log.Len())/calls, "log-B/call")
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
