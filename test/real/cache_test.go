//go:build real

package real

import (
	"testing"

	"example.com/parley/test/internal/harness"
)

// Turns 5 and 6 have over 1,024 reusable tokens, and still fit the smallest window.
const (
	longSessions = `--num-sessions 17 --session-turns-mean 6 --synthetic-input-tokens-mean 290 --output-tokens-mean 5`
	longTurns    = 17 * 6
)

// Only llama-server reports cached tokens. On the other engines the verdict rests on timing, which no test can hold still.
func TestWorkingCacheRaisesNoAlarm(t *testing.T) {
	r := llamaServer.start(t, fullVocabulary(t)).profile(t, longTurns, longSessions)
	r.checkFinding(t, "cache_unused", false)
	r.checkFinding(t, "cache_evicted", false)
}

func TestCacheTurnedOffIsFound(t *testing.T) {
	s := llamaServer.with("--no-cache-prompt").start(t, fullVocabulary(t))
	r := s.profile(t, longTurns, longSessions)
	r.checkFinding(t, "cache_unused", true)
}

func TestServerMetricsSeeTheQueue(t *testing.T) {
	const slots, users = 4, 8
	s := llamaServer.with("--metrics").start(t, smallVocabulary())
	r := s.profile(t, users*3, sessions(users, 3, 50, 500)+" --server-metrics auto")
	var queued, running float64
	for _, sample := range harness.ReadLines[struct{ Queued, Running float64 }](t, "server_metrics.jsonl", r.folder) {
		queued, running = max(queued, sample.Queued), max(running, sample.Running)
	}
	if running != slots || queued != users-slots {
		t.Errorf("at most %v ran and %v were queued, want %d and %d", running, queued, slots, users-slots)
	}
}
