package endpoint

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"example.com/parley/dataset"
)

// engine is a server with quirks. Its replies are 40 tokens long unless limited.
type engine struct {
	refuses          []string
	vague            bool // does not name what it refuses
	ignoresMaxTokens bool
	noStreamedUsage  bool
	count            func(prompt string) int
}

func (e engine) answer(w http.ResponseWriter, q request) {
	for _, name := range e.refuses {
		if strings.Contains(q.raw, `"`+name+`"`) {
			if e.vague {
				name = "a field"
			}
			http.Error(w, "unsupported: "+name, http.StatusBadRequest)
			return
		}
	}
	if e.ignoresMaxTokens {
		q.MaxTokens = 0
	}
	prompt, output := len(strings.Fields(q.Messages[0].Content)), cmp.Or(q.MaxCompletionTokens, q.MaxTokens, 40)
	if e.count != nil {
		prompt = e.count(q.Messages[0].Content)
	}
	if !q.IgnoreEOS && output < 40 {
		output = 1
	}
	switch {
	case !q.Stream:
		write(w, fmt.Sprintf(`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, prompt))
	case e.noStreamedUsage:
		write(w, strings.Repeat(say(" a"), output)+stop+done)
	default:
		write(w, strings.Repeat(say(" a"), output)+stop+used(prompt, output)+done)
	}
}

func TestPreflightLearnsFields(t *testing.T) {
	const usage = `,"stream_options":{"include_usage":true}`
	for name, c := range map[string]struct {
		engine engine
		want   string
		forces bool
	}{
		"takes all":      {engine{}, `"max_tokens":9,"ignore_eos":true,"min_tokens":9` + usage, true},
		"refuses one":    {engine{refuses: []string{"min_tokens"}}, `"max_tokens":9,"ignore_eos":true` + usage, true},
		"strict":         {engine{refuses: []string{"ignore_eos", "min_tokens", "max_tokens"}}, `"max_completion_tokens":9` + usage, false},
		"vague":          {engine{refuses: []string{"ignore_eos", "stream_options"}, vague: true}, `"max_tokens":9`, false},
		"ignores limit":  {engine{ignoresMaxTokens: true}, `"max_completion_tokens":9,"ignore_eos":true,"min_tokens":9` + usage, true},
		"has no limit":   {engine{ignoresMaxTokens: true, refuses: []string{"max_completion_tokens"}}, `"max_tokens":9` + usage, false},
		"constant usage": {engine{count: func(string) int { return 7 }}, `"max_tokens":9,"ignore_eos":true,"min_tokens":9` + usage, true},
	} {
		t.Run(name, func(t *testing.T) {
			m := serve(t, Config{Models: []string{}}, c.engine.answer)
			server, err := m.Preflight(t.Context())
			must(t, err)
			equal(t, fmt.Sprint(server.Models, server.ContextWindow, server.TokensPerWord), "[m] 4096 1")
			equal(t, server.ForcesOutput, c.forces)
			probes := len(m.seen())
			equal(t, probes <= 6, true)
			equal(t, m.seen()[0].http.Header.Get("X-Session-ID"), "")
			turn := ask()
			turn.Output = 9
			play(t, m.Open("a"), turn)
			_, sent, _ := strings.Cut(m.seen()[probes].raw, `"stream":true,`)
			equal(t, sent, c.want+"}")
			turn.Cap = true
			equal(t, play(t, m.Open("b"), turn).Capped, true)
			equal(t, m.seen()[probes+1].IgnoreEOS, false)
		})
	}
}

func TestPreflightCorrectsLengths(t *testing.T) {
	count := func(prompt string) int { return 20 + len(prompt) - strings.Count(prompt, "th") }
	m := serve(t, Config{}, engine{count: count, noStreamedUsage: true}.answer)
	_, err := m.Preflight(t.Context())
	must(t, err)
	probes, total := len(m.seen()), 0
	for i := range 50 {
		play(t, m.Open(fmt.Sprint(i)), ask(dataset.Part{Tokens: 500}))
		total += count(m.seen()[probes+i].Messages[0].Content) - 20
	}
	if mean := float64(total) / 50; math.Abs(mean-500) > 10 {
		t.Errorf("prompts of 500 tokens average %v", mean)
	}
}

func TestPreflightExplains(t *testing.T) {
	for status, cure := range map[int]string{401: "--api-key", 404: "choose with -m from m"} {
		m := serve(t, Config{Models: []string{"typo"}}, func(w http.ResponseWriter, _ request) { w.WriteHeader(status) })
		if _, err := m.Preflight(t.Context()); err == nil || !strings.Contains(err.Error(), cure) {
			t.Errorf("HTTP %d: %v", status, err)
		}
	}
}

func TestWindowIn(t *testing.T) {
	for _, body := range []string{
		`{"default_generation_settings":{"n_ctx":512}}`, `{"max_total_tokens":512}`,
		`{"models":[{"name":"n","context_length":9},{"name":"m:latest","context_length":512}]}`,
	} {
		equal(t, windowIn([]byte(body), []string{"m"}), 512)
	}
}
