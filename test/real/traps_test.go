//go:build real

package real

import (
	"fmt"
	"testing"
)

// sessions returns the flags for n sessions at once, with no think time.
func sessions(n, turns, input, output int) string {
	return fmt.Sprintf(`--num-sessions %d --session-concurrency %[1]d --session-turns-mean %d
		--synthetic-input-tokens-mean %d --output-tokens-mean %d`, n, turns, input, output)
}

func TestLlamaCppPython(t *testing.T) {
	s := llamaCppPython.start(t, fullVocabulary(t))

	// A cut stream has status 200 and ends in [DONE]. Only its finish reason is missing.
	t.Run("streams that cut each other fail", func(t *testing.T) {
		const output = 1000 // long enough for the other requests to arrive
		r := s.run(t, 4, sessions(4, 1, 20, output))
		cut := 0
		for _, u := range r.turns {
			switch {
			case u.Status == "failed" && u.Error.Kind == "stream_cut":
				cut++
			case u.Status != "ok" || u.OutputTokens != output:
				t.Errorf("%v: %s %+v with %d tokens, want stream_cut or ok with %d", u, u.Status, u.Error, u.OutputTokens, output)
			}
		}
		if cut == 0 {
			t.Error("no stream was reported as cut")
		}
		r.checkFailures(t, cut)
	})

	t.Run("an overflow answered with an empty 200 fails", func(t *testing.T) {
		r := s.run(t, 2, sessions(1, 2, 2*window, 5))
		if first, second := r.turns[0], r.turns[1]; first.Status != "failed" || second.Status != "skipped" {
			t.Errorf("got %s and %s, want failed and skipped", first.Status, second.Status)
		}
		t.Logf("%+v", r.turns[0].Error)
		r.checkFailures(t, 1)
	})

	t.Run("an overflow without streaming is named", func(t *testing.T) {
		r := s.run(t, 1, sessions(1, 1, 2*window, 5)+" --no-streaming")
		if got := r.turns[0].Error.Kind; got != "context_overflow" {
			t.Errorf("got the error kind %q, want context_overflow", got)
		}
		r.checkFailures(t, 1)
	})
}

func TestOllama(t *testing.T) {
	s := ollama.start(t, fullVocabulary(t))

	// Ollama ignores max_completion_tokens, and the model never stops by itself.
	t.Run("replies keep to their limit", func(t *testing.T) {
		u := s.profile(t, 1, sessions(1, 1, 20, 7)).turns[0]
		if u.OutputTokens != 7 || u.FinishReason != "length" {
			t.Errorf("got %d tokens and the finish reason %q, want 7 and length", u.OutputTokens, u.FinishReason)
		}
	})

	for _, c := range []struct {
		name               string
		turns, input, fits int // fits is how many turns stay within the window
	}{
		{"a long first prompt is truncated", 1, window * 3 / 2, 0},
		{"a growing history is truncated", 6, window * 2 / 7, 3},
		{"a session that fits is not truncated", 3, window * 2 / 7, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := s.profile(t, c.turns, sessions(1, c.turns, c.input, 10))
			for _, u := range r.turns {
				if want := u.Turn > c.fits; u.Truncated != want {
					t.Errorf("%v: truncated is %t with a prompt of %d tokens, want %t", u, u.Truncated, u.PromptTokens, want)
				}
			}
			r.checkFinding(t, "prompt_truncated", c.turns > c.fits)
		})
	}
}

// checkFailures wants the failed turns counted, left out of the figures, explained and in the exit code.
func (r run) checkFailures(t *testing.T, want int) {
	t.Helper()
	if r.Counts.Failed != want || r.exitCode != 1 {
		t.Errorf("got %d failed turns and exit code %d, want %d and 1", r.Counts.Failed, r.exitCode, want)
	}
	if got := r.Metrics["request_latency"].Count; got != r.Counts.OK {
		t.Errorf("latency covers %d turns, want only the %d that are ok", got, r.Counts.OK)
	}
	r.checkFinding(t, "failures", true)
}
