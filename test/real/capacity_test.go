//go:build real

package real

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

// How many sessions llama.cpp holds depends on the machine, so the limits here are out of reach or beyond doubt.
func TestCapacity(t *testing.T) {
	s := llamaServer.start(t, fullVocabulary(t))
	type result struct {
		MaxSessions int    `json:"max_sessions"`
		BrokeFirst  string `json:"broke_first"`
		Outcome     string
		Steps       []struct {
			Sessions, Turns, Failed int
			Dir                     string
		}
	}
	search := func(flags string) result {
		args := strings.Fields("capacity --json --isl 20 --osl 4 --session-turns-mean 4 --step-duration 1s " + flags)
		return harness.Decode[result](t, s.Run(t, harness.Parley, append(args, "--url", s.url, "--artifact-dir", t.TempDir())...))
	}

	r := search("--session-turn-delay-mean 100 --session-concurrency 4 --max-concurrency 8 --goodput time_to_first_token:60000")
	if r.Outcome != "top_holds" || r.MaxSessions != 8 || len(r.Steps) != 2 {
		t.Fatalf("with a loose limit: got %+v, want 8 sessions in 2 steps", r)
	}
	for _, step := range r.Steps {
		if step.Turns < 100 || step.Failed > 0 {
			t.Errorf("got %+v, want 100 turns or more and no failure", step)
		}
		checkResumed(t, s, step.Dir)
	}

	r = search("--session-concurrency 2 --goodput time_to_first_token:60000 request_latency:0.001")
	if r.Outcome != "one_session_misses" || r.MaxSessions != 0 || r.BrokeFirst != "request_latency" {
		t.Errorf("with an impossible limit: got %+v, want one session to miss it", r)
	}
}

// checkResumed checks that some sessions started part-way, cold, and with a history as long as a real one.
func checkResumed(t *testing.T, s server, dir string) {
	t.Helper()
	resumed := 0
	for _, u := range harness.ReadLines[harness.Turn](t, "turns.jsonl", dir) {
		if !u.Resumed {
			continue
		}
		resumed++
		want := 20*u.Turn + 4*(u.Turn-1) + s.templateTokens(t, u.Turn)
		if !u.Warmup || u.CachedTokens >= 20 || max(u.PromptTokens-want, want-u.PromptTokens) > u.Turn {
			t.Errorf("%v: warm-up %t, %d prompt tokens, %d cached; want a cold warm-up of %d", u, u.Warmup, u.PromptTokens, u.CachedTokens, want)
		}
	}
	if resumed == 0 {
		t.Errorf("no session of %s started part-way", filepath.Dir(dir))
	}
}
