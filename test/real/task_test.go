//go:build real

package real

import (
	"fmt"
	"math"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

const taskFile = `{"session_id": "lead", "input_length": 300, "output_length": 30, "delay": 100, "parley": {"spawn": ["fresh", "fork"]}}
{"session_id": "lead", "input_length": 40, "output_length": 20, "parley": {"await": ["fresh", "fork"]}}
{"session_id": "fresh", "input_length": 50, "output_length": 80, "delay": 0, "parley": {"spawn": ["grandchild"]}}
{"session_id": "fresh", "input_length": 50, "output_length": 10, "parley": {"await": ["grandchild"]}}
{"session_id": "fork", "input_length": 60, "output_length": 40, "parley": {"fork": true}}
{"session_id": "grandchild", "input_length": 70, "output_length": 60}
`

func TestTaskTree(t *testing.T) {
	s := llamaServer.start(t, fullVocabulary(t))
	r := s.profile(t, 6, "--input-file "+s.Write(t, "task.jsonl", taskFile))
	turns := map[string]harness.Turn{}
	for _, u := range r.turns {
		turns[fmt.Sprint(u.SessionID, u.Turn)] = u
	}
	end := func(name string) time.Time {
		return turns[name].SentAt.Add(time.Duration(turns[name].EndMS * float64(time.Millisecond)))
	}
	const think, rounding = 100 * time.Millisecond, 2 * time.Microsecond
	for _, c := range []struct {
		first, second string
		gap           time.Duration
	}{
		{"lead1", "fresh1", 0}, {"lead1", "fork1", 0}, {"fresh1", "grandchild1", 0},
		{"grandchild1", "fresh2", 0}, {"fresh2", "lead2", think}, {"fork1", "lead2", think},
	} {
		if gap := turns[c.second].SentAt.Sub(end(c.first)); gap < c.gap-rounding {
			t.Errorf("%s was sent %v after %s ended, want at least %v", c.second, gap, c.first, c.gap)
		}
	}

	// The fork and the lead's second turn add 60 and 40 tokens to the same history.
	if fork, lead := turns["fork1"].PromptTokens, turns["lead2"].PromptTokens; fork != lead+20 || turns["fresh1"].PromptTokens > 100 {
		t.Errorf("the prompts of the fork, the lead and the fresh child have %d, %d and %d tokens", fork, lead, turns["fresh1"].PromptTokens)
	}
	want := end("lead2").Sub(turns["lead1"].SentAt).Seconds() * 1000
	if got := r.Metrics["task_latency"]; got.Count != 1 || math.Abs(got.Avg-want) > 0.01 {
		t.Errorf("task_latency is %+v, want one task of %.3f ms", got, want)
	}
}
