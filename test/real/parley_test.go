//go:build real

package real

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m, harness.Build) }

// A run is what a profile command left in its folder.
type run struct {
	harness.Summary
	turns    []harness.Turn // by session, then by turn
	folder   string
	exitCode int
}

func (r run) checkFinding(t *testing.T, code string, want bool) {
	t.Helper()
	if got := slices.Contains(r.Findings, harness.Finding{Code: code}); got != want {
		t.Errorf("finding %s: got %t, want %t", code, got, want)
	}
}

// run runs "parley profile" against s in a new folder that holds the example inputs.jsonl.
// It ends the test unless exactly wantTurns turns were recorded.
func (s server) run(t *testing.T, wantTurns int, flags string) run {
	t.Helper()
	dir := t.TempDir()
	inputs := harness.Read(t, harness.Root, "examples/inputs.jsonl")
	harness.Must(t, os.WriteFile(filepath.Join(dir, "inputs.jsonl"), []byte(inputs), 0o600))

	// A fixed salt gives the same words each time.
	args := append([]string{"profile", "-m", modelName, "--url", s.url, "--salt", t.Name(), "--save-text"}, strings.Fields(flags)...)
	cmd := s.Command(s.Ctx, harness.Parley, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("parley %s\n%s", strings.Join(args, " "), output)
		}
	})
	if cmd.ProcessState.ExitCode() != 1 { // 1 still leaves results
		harness.Must(t, err)
	}

	r := run{folder: harness.Only(t, dir, "artifacts", "*"), exitCode: cmd.ProcessState.ExitCode()}
	r.Summary = harness.ReadJSON[harness.Summary](t, r.folder, "summary.json")
	r.turns = harness.ReadLines[harness.Turn](t, "turns.jsonl", r.folder)
	slices.SortFunc(r.turns, func(a, b harness.Turn) int { return cmp.Or(a.Session-b.Session, a.Turn-b.Turn) })
	if len(r.turns) != wantTurns {
		t.Fatalf("got %d turns, want %d", len(r.turns), wantTurns)
	}
	return r
}

// profile is run for a command whose turns must all be ok.
func (s server) profile(t *testing.T, wantTurns int, flags string) run {
	t.Helper()
	r := s.run(t, wantTurns, flags)
	if r.exitCode != 0 {
		t.Fatalf("got exit code %d, want 0", r.exitCode)
	}
	source := "tokenizer"
	if s.streamsUsage {
		source = "server"
	}
	r.checkFinding(t, "estimated_tokens", !s.streamsUsage)
	for _, u := range r.turns {
		if u.Status != "ok" || u.TokenSource != source {
			t.Fatalf("%v: status %q, tokens counted by %q; want ok and %s", u, u.Status, u.TokenSource, source)
		}
		if u.TTFTMS <= 0 || u.TTFTMS > u.LatencyMS || u.LatencyMS > u.EndMS {
			t.Fatalf("%v: first token at %v ms, last at %v, end at %v; want them in order", u, u.TTFTMS, u.LatencyMS, u.EndMS)
		}
	}
	return r
}

// recount replaces estimated prompt lengths with the server's own count of the text that was sent.
func (s server) recount(t *testing.T, r run) {
	t.Helper()
	if s.streamsUsage {
		return
	}
	texts := harness.ReadLines[harness.Text](t, "text.jsonl", r.folder)
	if len(texts) != len(r.turns) {
		t.Fatalf("got the text of %d turns, want %d", len(texts), len(r.turns))
	}
	histories := map[int][]harness.Message{}
	for _, x := range texts {
		prompt := append(histories[x.Session], x.Messages...)
		i := slices.IndexFunc(r.turns, func(u harness.Turn) bool { return u.Session == x.Session && u.Turn == x.Turn })
		r.turns[i].PromptTokens = s.promptTokens(t, prompt)
		histories[x.Session] = append(prompt, harness.Message{Role: "assistant", Content: x.Reply})
	}
}
