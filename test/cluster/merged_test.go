//go:build cluster && linux

package cluster

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"example.com/parley/test/internal/harness"
)

// shards is how many both examples run.
const shards = 4

// A site is a sandbox in which a cluster runs.
type site struct{ *harness.Sandbox }

// serve starts a quick simulated server and returns its URL.
func (s *site) serve(t *testing.T) (url string) {
	t.Helper()
	log := s.Daemon(t, harness.Parley, "serve", "--port=0", "--decode-per-token=1ms", "--prefill-per-token=1us", "--context-window=4096")
	address := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\D`)
	s.Await(t, "parley serve", func() bool {
		if match := address.FindStringSubmatch(harness.Read(t, log)); match != nil {
			url = match[1]
		}
		return url != ""
	})
	return url
}

// checkMerged compares the sharded run in the artifact folder results with an unsharded run of flags.
func (s *site) checkMerged(t *testing.T, results string, sessions int, flags []string) {
	t.Helper()
	folders := make([]string, shards)
	for i := range folders {
		folders[i] = harness.Only(t, results, "*", fmt.Sprintf("shard-%d-of-%d", i, shards))
	}
	salt := harness.ReadJSON[struct{ Salt string }](t, filepath.Join(folders[0], "run.json")).Salt
	unsharded := t.TempDir()
	s.Run(t, harness.Parley, append([]string{"profile", "--salt=" + salt, "--artifact-dir=" + unsharded}, flags...)...)
	whole := harness.Only(t, unsharded, "*")

	records := harness.ReadLines[harness.Turn](t, "turns.jsonl", folders...)
	checkSame(t, turnsOf(records), turnsOf(harness.ReadLines[harness.Turn](t, "turns.jsonl", whole)))
	if slices.Contains(flags, "--save-text") {
		checkSame(t, readPrompts(t, folders...), readPrompts(t, whole))
	}

	got := harness.ReadJSON[harness.Summary](t, harness.Only(t, results, "*", "summary.json"))
	want := harness.ReadJSON[harness.Summary](t, filepath.Join(whole, "summary.json"))
	if !got.Complete || got.Sessions != sessions || got.Counts != want.Counts || got.Counts.OK != len(records) {
		t.Errorf("merged: complete %t, %d sessions, %+v; want %d sessions and %+v, all ok",
			got.Complete, got.Sessions, got.Counts, sessions, want.Counts)
	}
	for _, key := range []string{"input_sequence_length", "output_sequence_length"} {
		if got.Metrics[key] != want.Metrics[key] || got.Metrics[key].Count != len(records) {
			t.Errorf("%s of %d turns: merged %+v, unsharded %+v", key, len(records), got.Metrics[key], want.Metrics[key])
		}
	}
	checkTTFT(t, got.Metrics["time_to_first_token"], records)
	harness.Only(t, results, "*", "report.html")
	t.Logf("%d shards and one unsharded run sent the same %d sessions and %d turns", shards, sessions, len(records))
}

// checkTTFT works the percentiles out from the shards' records, since no two runs have the same times.
func checkTTFT(t *testing.T, got harness.Metric, records []harness.Turn) {
	t.Helper()
	var times []float64
	for _, r := range records {
		times = append(times, r.TTFTMS)
	}
	slices.Sort(times)
	for percent, value := range map[float64]float64{0: got.Min, 50: got.P50, 90: got.P90, 99: got.P99, 100: got.Max} {
		rank, fraction := math.Modf(percent / 100 * float64(len(times)-1))
		below, above := times[int(rank)], times[min(int(rank)+1, len(times)-1)]
		if want := below + fraction*(above-below); math.Abs(value-want) > 1e-6 {
			t.Errorf("merged TTFT p%v: got %v, want %v", percent, value, want)
		}
	}
}

// turnsOf describes the part of each record that does not depend on timing.
func turnsOf(records []harness.Turn) (turns []string) {
	for _, r := range records {
		turns = append(turns, fmt.Sprintf("%v (%s): %s after %v ms, %d tokens in, %d out", r, r.SessionID, r.Status, r.DelayMS, r.PromptTokens, r.OutputTokens))
	}
	return turns
}

func readPrompts(t *testing.T, folders ...string) (prompts []string) {
	t.Helper()
	for _, text := range harness.ReadLines[harness.Text](t, "text.jsonl", folders...) {
		prompts = append(prompts, fmt.Sprintf("session %d, turn %d: %q", text.Session, text.Turn, text.Messages))
	}
	return prompts
}

// checkSame compares two lists, in any order.
func checkSame(t *testing.T, sharded, unsharded []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, v := range sharded {
		surplus[v]++
	}
	for _, v := range unsharded {
		surplus[v]--
	}
	for v, n := range surplus {
		if n != 0 {
			t.Fatalf("the shards have %+d of this against the unsharded run: %s", n, v)
		}
	}
}
