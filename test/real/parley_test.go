//go:build real

package real

import (
	"bytes"
	"cmp"
	"context"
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
	Session      int       `json:"session"`
	Turn         int       `json:"turn"`
	Status       string    `json:"status"`
	SentAt       time.Time `json:"sent_at"`
	DelayMS      float64   `json:"delay_ms"`
	IdleMS       float64   `json:"idle_ms"`
	EndMS        float64   `json:"end_ms"`
	TTFTMS       float64   `json:"ttft_ms"`
	LatencyMS    float64   `json:"latency_ms"`
	PromptTokens int       `json:"prompt_tokens"`
	OutputTokens int       `json:"output_tokens"`
	CachedTokens int       `json:"cached_tokens"`
	TokenSource  string    `json:"token_source"`
}

func (u turn) String() string { return fmt.Sprintf("session %d, turn %d", u.Session, u.Turn) }

// A run is what a profile command left in its folder.
type run struct {
	turns   []turn // by session, then by turn
	metrics map[string]metric
}

type metric struct {
	Avg float64 `json:"avg"`
}

// profile runs "parley profile" against s in a new folder that holds the example inputs.jsonl.
// It ends the test unless exactly wantTurns turns were recorded, all of them ok.
func (s server) profile(t *testing.T, wantTurns int, flags string) run {
	t.Helper()
	dir := t.TempDir()
	inputs, err := os.ReadFile("../../examples/inputs.jsonl")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "inputs.jsonl"), inputs, 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	args := append([]string{"profile", "-m", modelName, "--url", s.url}, strings.Fields(flags)...)
	cmd := exec.CommandContext(ctx, binaryPath, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("parley %s\n%s", strings.Join(args, " "), output)
		}
	})
	must(t, err)

	folders, err := filepath.Glob(filepath.Join(dir, "artifacts", "*"))
	must(t, err)
	if len(folders) != 1 {
		t.Fatalf("run folders: got %q, want one", folders)
	}
	r := run{turns: readTurns(t, folders[0]), metrics: readMetrics(t, folders[0])}
	if len(r.turns) != wantTurns {
		t.Fatalf("got %d turns, want %d", len(r.turns), wantTurns)
	}
	for _, u := range r.turns {
		if u.Status != "ok" || u.TokenSource != "server" {
			t.Fatalf("%v: status %q, tokens counted by %q; want ok and server", u, u.Status, u.TokenSource)
		}
		if u.TTFTMS <= 0 || u.TTFTMS > u.LatencyMS || u.LatencyMS > u.EndMS {
			t.Fatalf("%v: first token at %v ms, last at %v, end at %v; want them in order", u, u.TTFTMS, u.LatencyMS, u.EndMS)
		}
	}
	return r
}

func readTurns(t *testing.T, folder string) []turn {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, "turns.jsonl"))
	must(t, err)
	var turns []turn
	for line := range bytes.Lines(data) {
		var u turn
		must(t, json.Unmarshal(line, &u))
		turns = append(turns, u)
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Or(a.Session-b.Session, a.Turn-b.Turn) })
	return turns
}

func readMetrics(t *testing.T, folder string) map[string]metric {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, "summary.json"))
	must(t, err)
	var summary struct {
		Metrics map[string]metric `json:"metrics"`
	}
	must(t, json.Unmarshal(data, &summary))
	return summary.Metrics
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
