//go:build real

package real

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// binaryPath is the parley binary under test.
var binaryPath string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "parley-real-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binaryPath = filepath.Join(dir, "parley")
	build := exec.Command("go", "build", "-o", binaryPath, "../../cmd/parley")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building parley: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// A turn is a line of turns.jsonl. It is not session.Record, so that a renamed field fails here.
type turn struct {
	Session      int                            `json:"session"`
	Turn         int                            `json:"turn"`
	Status       string                         `json:"status"`
	SentAt       time.Time                      `json:"sent_at"`
	DelayMS      float64                        `json:"delay_ms"`
	IdleMS       float64                        `json:"idle_ms"`
	EndMS        float64                        `json:"end_ms"`
	TTFTMS       float64                        `json:"ttft_ms"`
	LatencyMS    float64                        `json:"latency_ms"`
	PromptTokens int                            `json:"prompt_tokens"`
	OutputTokens int                            `json:"output_tokens"`
	CachedTokens int                            `json:"cached_tokens"`
	TokenSource  string                         `json:"token_source"`
	FinishReason string                         `json:"finish_reason"`
	Truncated    bool                           `json:"truncated"`
	Error        struct{ Kind, Message string } `json:"error"`
}

func (u turn) String() string { return fmt.Sprintf("session %d, turn %d", u.Session, u.Turn) }

// A run is what a profile command left in its folder.
type run struct {
	summary
	turns    []turn // by session, then by turn
	folder   string
	exitCode int
}

type summary struct {
	Counts   struct{ OK, Failed int } `json:"counts"`
	Metrics  map[string]metric        `json:"metrics"`
	Findings []finding                `json:"findings"`
}

type metric struct {
	Avg   float64 `json:"avg"`
	Count int     `json:"count"`
}

type finding struct {
	Code string `json:"code"`
}

func (r run) checkFinding(t *testing.T, code string, want bool) {
	t.Helper()
	if got := slices.Contains(r.Findings, finding{code}); got != want {
		t.Errorf("finding %s: got %t, want %t", code, got, want)
	}
}

// run runs "parley profile" against s in a new folder that holds the example inputs.jsonl.
// It ends the test unless exactly wantTurns turns were recorded.
func (s server) run(t *testing.T, wantTurns int, flags string) run {
	t.Helper()
	dir := t.TempDir()
	inputs, err := os.ReadFile("../../examples/inputs.jsonl")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "inputs.jsonl"), inputs, 0o600))

	// A fixed salt gives the same words each time.
	args := append([]string{"profile", "-m", modelName, "--url", s.url, "--salt", t.Name(), "--save-text"}, strings.Fields(flags)...)
	cmd := exec.CommandContext(testContext(t), binaryPath, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("parley %s\n%s", strings.Join(args, " "), output)
		}
	})
	if cmd.ProcessState.ExitCode() != 1 { // 1 still leaves results
		must(t, err)
	}

	folders, err := filepath.Glob(filepath.Join(dir, "artifacts", "*"))
	must(t, err)
	if len(folders) != 1 {
		t.Fatalf("run folders: got %q, want one", folders)
	}
	r := run{folder: folders[0], exitCode: cmd.ProcessState.ExitCode()}
	r.summary, r.turns = readSummary(t, r.folder), readLines[turn](t, r.folder, "turns.jsonl")
	slices.SortFunc(r.turns, func(a, b turn) int { return cmp.Or(a.Session-b.Session, a.Turn-b.Turn) })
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

func readLines[T any](t *testing.T, folder, name string) []T {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, name))
	must(t, err)
	var values []T
	for line := range bytes.Lines(data) {
		var v T
		must(t, json.Unmarshal(line, &v))
		values = append(values, v)
	}
	return values
}

func readSummary(t *testing.T, folder string) summary {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, "summary.json"))
	must(t, err)
	var s summary
	must(t, json.Unmarshal(data, &s))
	return s
}

// recount replaces estimated prompt lengths with the server's own count of the text that was sent.
func (s server) recount(t *testing.T, r run) {
	t.Helper()
	if s.streamsUsage {
		return
	}
	type text struct {
		Session, Turn int
		Messages      []message
		Reply         string
	}
	texts := readLines[text](t, r.folder, "text.jsonl")
	if len(texts) != len(r.turns) {
		t.Fatalf("got the text of %d turns, want %d", len(texts), len(r.turns))
	}
	histories := map[int][]message{}
	for _, x := range texts {
		prompt := append(histories[x.Session], x.Messages...)
		i := slices.IndexFunc(r.turns, func(u turn) bool { return u.Session == x.Session && u.Turn == x.Turn })
		r.turns[i].PromptTokens = s.promptTokens(t, prompt)
		histories[x.Session] = append(prompt, message{"assistant", x.Reply})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
