//go:build cluster && linux

package cluster

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// shards is how many both examples run.
const shards = 4

// serve starts a quick simulated server and returns its URL.
func (s *site) serve(t *testing.T) (url string) {
	t.Helper()
	log := s.daemon(t, parley, "serve", "--port=0", "--decode-per-token=1ms", "--prefill-per-token=1us", "--context-window=4096")
	address := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\D`)
	s.await(t, "parley serve", func() bool {
		if match := address.FindStringSubmatch(read(t, log)); match != nil {
			url = match[1]
		}
		return url != ""
	})
	return url
}

// These types are not Parley's own, so that a renamed field fails here.
type (
	summary struct {
		Complete bool
		Sessions int
		Counts   counts
		Metrics  map[string]metric
	}
	counts struct{ Planned, OK, Failed int }
	metric struct {
		Count                   int
		Min, P50, P90, P99, Max float64
	}
	// A turn is the part of a record that does not depend on timing.
	turn struct {
		Session, Turn int
		Status        string
		SessionID     string  `json:"session_id"`
		DelayMS       float64 `json:"delay_ms"`
		PromptTokens  int     `json:"prompt_tokens"`
		OutputTokens  int     `json:"output_tokens"`
	}
	record struct {
		turn
		TTFTMS float64 `json:"ttft_ms"`
	}
)

// checkMerged compares the sharded run in the artifact folder results with an unsharded run of flags.
func (s *site) checkMerged(t *testing.T, results string, sessions int, flags []string) {
	t.Helper()
	folders := make([]string, shards)
	for i := range folders {
		folders[i] = only(t, results, "*", fmt.Sprintf("shard-%d-of-%d", i, shards))
	}
	salt := readJSON[struct{ Salt string }](t, filepath.Join(folders[0], "run.json")).Salt
	unsharded := t.TempDir()
	s.run(t, parley, append([]string{"profile", "--salt=" + salt, "--artifact-dir=" + unsharded}, flags...)...)
	whole := only(t, unsharded, "*")

	records := readLines[record](t, "turns.jsonl", folders...)
	checkSame(t, turnsOf(records), turnsOf(readLines[record](t, "turns.jsonl", whole)))
	if slices.Contains(flags, "--save-text") {
		type text struct {
			Session, Turn int
			Messages      []struct{ Role, Content string }
		}
		checkSame(t, readLines[text](t, "text.jsonl", folders...), readLines[text](t, "text.jsonl", whole))
	}

	got := readJSON[summary](t, only(t, results, "*", "summary.json"))
	want := readJSON[summary](t, filepath.Join(whole, "summary.json"))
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
	only(t, results, "*", "report.html")
	t.Logf("%d shards and one unsharded run sent the same %d sessions and %d turns", shards, sessions, len(records))
}

// checkTTFT works the percentiles out from the shards' records, since no two runs have the same times.
func checkTTFT(t *testing.T, got metric, records []record) {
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

func turnsOf(records []record) (turns []turn) {
	for _, r := range records {
		turns = append(turns, r.turn)
	}
	return turns
}

// checkSame compares two lists, in any order.
func checkSame[T any](t *testing.T, sharded, unsharded []T) {
	t.Helper()
	surplus := map[string]int{}
	for _, v := range sharded {
		surplus[fmt.Sprintf("%+v", v)]++
	}
	for _, v := range unsharded {
		surplus[fmt.Sprintf("%+v", v)]--
	}
	for v, n := range surplus {
		if n != 0 {
			t.Fatalf("the shards have %+d of this against the unsharded run: %s", n, v)
		}
	}
}

// only returns the one path that matches a pattern.
func only(t *testing.T, pattern ...string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	must(t, err)
	if len(paths) != 1 {
		t.Fatalf("%s: got %q, want one", filepath.Join(pattern...), paths)
	}
	return paths[0]
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(read(t, path)), &value))
	return value
}

func readLines[T any](t *testing.T, name string, folders ...string) (values []T) {
	t.Helper()
	for _, folder := range folders {
		before := len(values)
		for line := range strings.Lines(read(t, filepath.Join(folder, name))) {
			var value T
			must(t, json.Unmarshal([]byte(line), &value))
			values = append(values, value)
		}
		if len(values) == before {
			t.Fatalf("%s in %s is empty", name, folder)
		}
	}
	return values
}
