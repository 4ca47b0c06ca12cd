//go:build real

package real

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

// Replies that are twenty times as long must be found slower, and no run may hit another's cache.
func TestCompareOutputLengths(t *testing.T) {
	s := llamaServer.start(t, fullVocabulary(t))
	const flags = "compare --vary osl=4,80 --repeats 4 --num-sessions 5 --isl 100 --fail-if-worse --json"
	cmd := s.Command(s.Ctx, harness.Parley, append(strings.Fields(flags), "-m", modelName, "--url", s.url)...)
	var log strings.Builder
	cmd.Dir, cmd.Stderr = t.TempDir(), &log
	output, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != 1 {
		t.Errorf("exit code %d, want 1\n%s", code, &log)
	}
	type difference struct{ Metric, Statistic, Verdict string }
	var result struct {
		Scenarios []struct {
			Dirs        []string
			Failed      int
			CachedShare float64 `json:"cached_share"`
		}
		Differences []difference
		Findings    []harness.Finding
	}
	harness.Must(t, json.Unmarshal(output, &result))
	if !slices.Contains(result.Differences, difference{"request_latency", "p50", "worse"}) {
		t.Errorf("latency was not found worse: %v", result.Differences)
	}
	if !slices.ContainsFunc(result.Findings, func(f harness.Finding) bool { return f.Code == "output_differs" }) {
		t.Errorf("no output_differs in %v", result.Findings)
	}
	for _, scenario := range result.Scenarios {
		// The opening of the chat template is all that two prompts share.
		if len(scenario.Dirs) != 4 || scenario.Failed > 0 || scenario.CachedShare > 0.15 {
			t.Errorf("want four cold runs without failures, got %+v", scenario)
		}
	}
}
