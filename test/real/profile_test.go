//go:build real

package real

import (
	"math"
	"testing"

	"example.com/parley/test/internal/harness"
)

// The two commands of GenAI-Perf's multi-turn tutorial, less the model.
const (
	syntheticTutorial = `--endpoint-type chat
		--num-sessions 10 --session-concurrency 5 --session-turns-mean 2 --session-turns-stddev 0
		--session-turn-delay-mean 1000 --session-turn-delay-stddev 5
		--synthetic-input-tokens-mean 50 --output-tokens-mean 50 --num-prefix-prompts 3 --prefix-prompt-length 15`
	fileTutorial = `--endpoint-type chat
		--input-file payload:inputs.jsonl --session-concurrency 2 --session-delay-ratio 0.5`
)

// onEachVocabulary runs test with both vocabularies. slack is how many tokens each turn's new text may be off by.
func onEachVocabulary(t *testing.T, test func(t *testing.T, s server, slack int)) {
	t.Helper()
	t.Run("full vocabulary", func(t *testing.T) {
		onEachEngine(t, fullVocabulary(t), func(t *testing.T, s server) { test(t, s, 0) })
	})
	// Here a word is up to a dozen tokens, and its cost can only be estimated.
	// Without the correction, 50 tokens would be some 250.
	t.Run("small vocabulary", func(t *testing.T) {
		onEachEngine(t, smallVocabulary(), func(t *testing.T, s server) { test(t, s, 20) })
	})
}

func TestSyntheticTutorial(t *testing.T) {
	onEachVocabulary(t, func(t *testing.T, s server, slack int) {
		r := s.profile(t, 20, syntheticTutorial)
		s.recount(t, r)
		prompts := map[int]int{1: 15 + 50, 2: 15 + 50 + 50 + 50}
		for _, u := range r.turns {
			checkLengths(t, s, u, prompts[u.Turn], 50, slack)
			if u.Turn > 1 && math.Abs(u.DelayMS-1000) > 25 {
				t.Errorf("%v: planned delay %v ms, want within 5 standard deviations of 1000", u, u.DelayMS)
			}
		}
		checkGaps(t, r)
		checkCacheHits(t, s, r)
		r.checkFinding(t, "prompt_truncated", false)
	})
}

func TestFileTutorial(t *testing.T) {
	want := []struct {
		delayMS        float64
		prompt, output int
	}{
		{0, 50, 10}, {500, 110, 10}, {1000, 220, 10},
		{0, 25, 20}, {500, 65, 20},
	}
	onEachVocabulary(t, func(t *testing.T, s server, slack int) {
		r := s.profile(t, len(want), fileTutorial)
		s.recount(t, r)
		for i, u := range r.turns {
			checkLengths(t, s, u, want[i].prompt, want[i].output, slack)
			if u.DelayMS != want[i].delayMS {
				t.Errorf("%v: planned delay %v ms, want %v", u, u.DelayMS, want[i].delayMS)
			}
		}
		if got := r.Metrics["output_sequence_length"].Avg; got != 14 {
			t.Errorf("mean output in the summary: got %v tokens, want 14", got)
		}
		checkGaps(t, r)
		checkCacheHits(t, s, r)
		r.checkFinding(t, "prompt_truncated", false)
	})
}

func TestPromptLengthIsCorrected(t *testing.T) {
	onEachEngine(t, smallVocabulary(), func(t *testing.T, s server) {
		r := s.profile(t, 200, `--num-sessions 200 --session-concurrency 4
			--session-turns-mean 1 --session-turns-stddev 0
			--synthetic-input-tokens-mean 500 --synthetic-input-tokens-stddev 0 --output-tokens-mean 2`)
		s.recount(t, r)
		template, total := s.templateTokens(t, 1), 0
		for _, u := range r.turns {
			total += u.PromptTokens - template
		}
		mean := float64(total) / float64(len(r.turns))
		t.Logf("mean prompt: %.1f tokens after a template of %d", mean, template)
		if math.Abs(mean-500) > 0.02*500 {
			t.Error("want a mean within 2% of 500")
		}
	})
}

// llama-server closes the connection after each stream, though it announces keep-alive.
// With no think time, the next request races with that close.
func TestBackToBackTurnsDoNotFail(t *testing.T) {
	r := llamaServer.start(t, smallVocabulary()).profile(t, 1000, `--num-sessions 100 --session-concurrency 2
		--session-turns-mean 10 --session-turns-stddev 0
		--session-turn-delay-mean 0 --session-turn-delay-stddev 0
		--synthetic-input-tokens-mean 20 --output-tokens-mean 4`)
	for _, u := range r.turns {
		if u.OutputTokens != 4 {
			t.Fatalf("%v: output of %d tokens, want 4", u, u.OutputTokens)
		}
	}
}

func checkLengths(t *testing.T, s server, u harness.Turn, prompt, output, slack int) {
	t.Helper()
	slack *= u.Turn
	if got := u.PromptTokens - s.templateTokens(t, u.Turn); got < prompt-slack || got > prompt+slack {
		t.Errorf("%v: prompt of %d tokens after the template, want %d ± %d", u, got, prompt, slack)
	}
	if u.OutputTokens != output {
		t.Errorf("%v: output of %d tokens, want %d", u, u.OutputTokens, output)
	}
}

// checkGaps compares the time from each reply to the next request with the planned delay.
// A busy machine can make a gap any longer, but never shorter.
func checkGaps(t *testing.T, r run) {
	t.Helper()
	const roundingMS = 1
	for i, u := range r.turns {
		if u.Turn == 1 {
			continue
		}
		last := r.turns[i-1]
		gap := 1000*u.SentAt.Sub(last.SentAt).Seconds() - last.EndMS
		if gap < u.DelayMS-roundingMS {
			t.Errorf("%v: sent %.1f ms after the last reply, want at least %.1f", u, gap, u.DelayMS)
		}
		if math.Abs(u.IdleMS-gap) > roundingMS {
			t.Errorf("%v: idle_ms is %.1f, but the gap was %.1f", u, u.IdleMS, gap)
		}
	}
}

// checkCacheHits shows that each history went back byte for byte: the server found all of it in its cache,
// but for the reply's last token, which it had never fed to the model.
func checkCacheHits(t *testing.T, s server, r run) {
	t.Helper()
	if !s.reportsCache {
		return
	}
	for i, u := range r.turns {
		if u.Turn == 1 {
			continue
		}
		last := r.turns[i-1]
		if want := last.PromptTokens + last.OutputTokens - 1; u.CachedTokens != want {
			t.Errorf("%v: %d tokens cached, want %d", u, u.CachedTokens, want)
		}
	}
}
