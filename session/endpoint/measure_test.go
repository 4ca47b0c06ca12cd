package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestStampsMerged(t *testing.T) {
	const chunk = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	const finish = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	for chunks := 1; chunks <= 2; chunks++ {
		m := serve(t, Config{Models: []string{"m"}}, func(w http.ResponseWriter, _ request) {
			write(w, strings.Repeat(chunk, chunks)+finish)
		})
		equal(t, send(t, m.Client, ask()).StampsMerged, chunks == 2 || m.Clock() != "kernel")
	}
}

// The model makes a token every 5 ms: 100 of reasoning, and then 40 of answer.
func TestITLWhateverIsShownOfReasoning(t *testing.T) {
	words := func(text string) int { return len(strings.Fields(text)) }
	for _, tc := range []struct {
		name  string
		shown int // the last so many tokens of reasoning
		usage usage
		want  string // ITL, reasoning, content
	}{
		{"streamed", 100, usage{output: 140, reasoning: new(100)}, "5 100 40"},
		{"streamed, not counted", 100, usage{output: 140}, "5 100 40"},
		{"streamed, not in the total", 100, usage{output: 40, reasoning: new(100)}, "5 100 40"},
		{"summarised", 10, usage{output: 140, reasoning: new(100)}, "5 100 40"},
		{"summarised, not counted", 10, usage{output: 140}, "- - 40"},
		{"hidden", 0, usage{output: 140, reasoning: new(100)}, "5 100 40"},
		{"hidden, not in the total", 0, usage{output: 40, reasoning: new(100), reasoningApart: true}, "5 100 40"},
		{"hidden, not counted", 0, usage{output: 140, thought: true}, "- - 40"},
	} {
		r := reply{usage: tc.usage}
		for i := 100 - tc.shown; i < 140; i++ {
			d := delta{content: " a"}
			if i < 100 {
				d = delta{reasoning: " r"}
			}
			r.add(d, time.UnixMilli(int64(5*i)))
		}
		n := r.count(words)
		itl, _ := r.pace(n, words)
		if got := fmt.Sprintf("%s %s %d", orDash(itl), orDash(n.reasoning), n.content); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
