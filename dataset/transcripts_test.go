package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// openFiles writes files into a folder, and opens the path within it.
func openFiles(t *testing.T, path string, files map[string]string) (*File, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Open(filepath.Join(dir, path), Options{})
}

// outputs writes each turn as its waits, its output count, and its children in brackets.
func outputs(sessions []Session) string {
	var words []string
	for _, s := range sessions {
		var turns []string
		for i, turn := range s.Turns {
			text := strings.Repeat("await ", len(turn.Await))
			if i > 0 && turn.Think != nil {
				text += fmt.Sprintf("+%v ", *turn.Think)
			}
			turns = append(turns, fmt.Sprint(text, turn.Output, outputs(turn.Spawn)))
		}
		words = append(words, "("+strings.Join(turns, ", ")+")")
	}
	return strings.Join(words, "")
}

func claudeRow(agent string, second int, rest string) string {
	return fmt.Sprintf(`{"parentUuid": "p", "sessionId": "a", "isSidechain": %t, "agentId": %q, "timestamp": "2026-01-31T09:00:%02dZ", %s}`+"\n",
		agent != "", agent, second, rest)
}

const claudeUser = `"type": "user", "message": {"content": "q"}`

func claudeReply(id string, prompt, output int, text string) string {
	return fmt.Sprintf(`"type": "assistant", "message": {"id": %q, "content": [{"type": "text", "text": %q}], `+
		`"usage": {"input_tokens": %d, "output_tokens": %d}}`, id, text, prompt, output)
}

func codexRow(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp": "2026-01-31T09:00:%02dZ", "type": %q, "payload": {%s}}`+"\n", second, kind, payload)
}

func codexItem(second int, kind string) string {
	return codexRow(second, "response_item", fmt.Sprintf(`"type": %q`, kind))
}

func codexCount(second, total, prompt, output int) string {
	return codexRow(second, "event_msg", fmt.Sprintf(`"type": "token_count", "info": {"total_token_usage": {"input_tokens": %d}, `+
		`"last_token_usage": {"input_tokens": %d, "output_tokens": %d}}`, total, prompt, output))
}

func codexOpening(second int, meta string) string {
	return codexRow(second, "session_meta", meta) + codexRow(second, "event_msg", `"type": "user_message"`)
}

func TestTranscriptExamples(t *testing.T) {
	for _, name := range []string{"claude_code", "codex", "tracelab"} {
		file, err := Open("../examples/"+name+".jsonl", Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := outputs(all(file)); file.Format != name || got != "(30, +3s 8)" {
			t.Errorf("%s was read as %s: %s", name, file.Format, got)
		}
	}
}

func TestTranscripts(t *testing.T) {
	first := claudeRow("", 0, claudeUser) + claudeRow("", 1, claudeReply("m1", 100, 1, "")) +
		claudeRow("", 2, claudeUser) + claudeRow("", 3, claudeReply("m1", 100, 11, ""))
	parent := `{"type": "of-a-later-version", "sessionId": "a"}` + "\n" + first +
		claudeRow("", 5, `"type": "progress", "data": {`+claudeReply("copy", 50, 21, "")+`}`) +
		claudeRow("", 8, claudeUser+`, "toolUseResult": {"agentId": "x"}`) + claudeRow("", 9, claudeReply("m2", 200, 12, "")) +
		claudeRow("", 9, `"type": "assistant", "message": {"id": "e", "model": "<synthetic>", "usage": {"input_tokens": 5}}`)
	child := claudeRow("x", 4, claudeUser) + claudeRow("x", 6, claudeReply("m3", 50, 21, ""))
	claude := map[string]string{"p/a.jsonl": parent, "p/a/subagents/agent-x.jsonl": child, "p/a/subagents/agent-x.meta.json": `{"agentType": "b"}`,
		"p/sessions-index.json": `{"version": 1}`, "p/a/tool-results/1.json": `[{"type": "text", "text": "a"}]`, "p/empty.jsonl": ""}

	root := codexOpening(0, `"id": "a", "source": "cli"`) + codexCount(2, 100, 100, 11)
	spawner := root + codexRow(2, "event_msg", `"type": "collab_agent_spawn_end", "new_thread_id": "x"`) +
		codexItem(8, "function_call_output") + codexCount(9, 300, 200, 12)
	codex := map[string]string{"2026/01/31/b.jsonl": spawner, "2026/01/31/a.jsonl": codexOpening(4,
		`"id": "x", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}`) + codexCount(4, 100, 100, 11) + codexCount(6, 150, 50, 21)}
	fork := codexRow(20, "session_meta", `"id": "f", "forked_from_id": "a"`) + codexOpening(20, `"id": "a"`) + codexCount(20, 100, 100, 11) +
		codexRow(25, "event_msg", `"type": "user_message"`) + codexCount(26, 250, 150, 31)
	one := func(text string) map[string]string { return map[string]string{"a.jsonl": text} }

	for name, c := range map[string]struct {
		path       string
		files      map[string]string
		want, note string
	}{
		"Claude Code's folder": {"", claude, "(11(21), await +2s 12)", "sessions-index.json"},
		"Claude Code's parent": {"p/a.jsonl", claude, "(11(21), await +2s 12)", "sub-agents' files that were read"},
		"a child that starts during the reply": {"", map[string]string{"a.jsonl": parent,
			"agent-x.jsonl": claudeRow("x", 1, claudeUser) + claudeRow("x", 6, claudeReply("m3", 50, 21, "")),
			"0.jsonl":       strings.ReplaceAll(claudeRow("", 0, claudeReply("m0", 60, 10, "")), "09:00:00", "08:59:59")},
			"(10, +1s 11(21), await +2s 12)", ""},
		"a parent with no child": {"", one(parent), "(11, +5s 12)", "left out 1 of 1 sub-agents"},
		"a resumed session": {"", map[string]string{"a.jsonl": first, "b.jsonl": first +
			claudeRow("", 10, claudeUser) + claudeRow("", 11, claudeReply("m2", 200, 12, ""))}, "(11, +7s 12)", ""},
		"compaction": {"", one(first + claudeRow("", 4, `"type": "system", "subtype": "compact_boundary"`) +
			claudeRow("", 5, claudeUser) + claudeRow("", 6, claudeReply("m2", 40, 12, ""))), "(11, +2s 12)", ""},
		"a placeholder": {"", one(claudeRow("", 1, claudeReply("m1", 100, 1, strings.Repeat("word", 50)))), "(1)",
			"1 tokens in all, where their text suggests about 50"},
		"a torn last line":       {"", one(first + `{"parentUuid": "p", "message": "caf` + "\xc3"), "(11)", "a.jsonl:5"},
		"a torn file among more": {"", map[string]string{"a.jsonl": `{"parentU`, "b.jsonl": first}, "(11)", "a.jsonl:1"},
		"Codex's folder":         {"", codex, "(11(21), await +2s 12)", ""},
		"Codex's parent":         {"2026/01/31/b.jsonl", codex, "(11, +6s 12)", "left out 1 of 1 sub-agents"},
		"a fork":                 {"", map[string]string{"a.jsonl": root, "f.jsonl": fork}, "(11)(31)", ""},
		"a fork alone":           {"", one(fork), "(11, +5s 31)", "1 of 1 threads are forks"},
		"a total that restarts":  {"", one(spawner + codexCount(9, 0, 0, 0) + codexCount(12, 100, 100, 11)), "(11, +6s 12, +0s 11)", ""},
		"a count before its items": {"", one(root + codexItem(2, "function_call") + codexItem(3, "function_call_output") +
			codexCount(4, 100, 100, 11) + codexCount(6, 300, 200, 12)), "(11, +1s 12)", ""},
		"a count after the tools": {"", one(codexOpening(0, `"id": "a"`) + codexItem(2, "function_call") + codexItem(7, "function_call_output") +
			codexCount(7, 100, 100, 11) + codexCount(9, 300, 200, 12)), "(11, +5s 12)", ""},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := openFiles(t, c.path, c.files)
			if err != nil {
				t.Fatal(err)
			}
			if got := outputs(all(file)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			wantNote(t, file, c.note)
		})
	}
}

func TestOtherFoldersLeaveOutSubfolders(t *testing.T) {
	file, err := openFiles(t, "", map[string]string{"a.jsonl": `{"text": "q"}`, "logs/b.jsonl": claudeRow("", 1, claudeReply("m", 9, 9, ""))})
	if err != nil || file.Format != "native" || file.Turns() != 1 {
		t.Fatalf("got %v, %v", file, err)
	}
}

func TestBadTranscripts(t *testing.T) {
	good := claudeRow("", 1, claudeReply("m", 9, 9, ""))
	for text, want := range map[string]string{
		good + `{"parentUuid": "p` + "\n" + good:             ":2: bad JSON",
		good + claudeRow("", 2, claudeReply("n", -9, 9, "")): ":2: a count of tokens is negative",
		good + `{"parentUuid": "p",}`:                        ":2: bad JSON",
		good + codexOpening(0, `"id": "a"`):                  ":2: the row looks like the format codex",
		codexCount(1, 9, 9, 9):                               ":1: the rollout does not open with a session_meta row",
		`{"text": "a"}` + "\n" + `{"text": "b`:               ":2: bad JSON",
	} {
		if _, err := guess(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
