//go:build real

package real

import (
	"testing"

	"example.com/parley/test/internal/harness"
)

type diagnosis struct {
	Requests       int      `json:"requests"`
	BaseTTFTMS     float64  `json:"base_ttft_ms"`
	LongestPrompt  int      `json:"longest_prompt_tokens"`
	TokensPerChunk float64  `json:"tokens_per_chunk"`
	PrefixCache    *bool    `json:"prefix_cache"`
	Parallel       *int     `json:"parallel_requests"`
	CutsStreams    bool     `json:"cuts_streams"`
	Dirs           []string `json:"dirs"`
}

// diagnose runs "parley diagnose" against s, and checks what holds for every engine.
func (s server) diagnose(t *testing.T) diagnosis {
	t.Helper()
	output := s.Run(t, harness.Parley, "diagnose", "--json", "--url", s.url, "--artifact-dir", t.TempDir())
	t.Log(output)
	d := harness.Decode[diagnosis](t, output)
	if d.Requests > 60 || d.BaseTTFTMS <= 0 || d.TokensPerChunk != 1 || len(d.Dirs) != 5 {
		t.Errorf("got %+v, want at most 60 requests, a base TTFT, a token a chunk and 5 runs", d)
	}
	for _, dir := range d.Dirs {
		s.Run(t, harness.Parley, "report", dir)
	}
	return d
}

// On a busy machine timing may tell nothing, so an unknown passes where a wrong answer does not.
func TestDiagnose(t *testing.T) {
	t.Run("llama-server has four slots and reports its cache", func(t *testing.T) {
		d := llamaServer.start(t, fullVocabulary(t)).diagnose(t)
		if d.PrefixCache == nil || !*d.PrefixCache || d.CutsStreams || d.Parallel != nil && *d.Parallel != 4 {
			t.Error("want a prefix cache, no cut streams and 4 parallel requests")
		}
	})
	t.Run("llama-cpp-python cuts streams and hides its cache and its window", func(t *testing.T) {
		d := llamaCppPython.start(t, fullVocabulary(t)).diagnose(t)
		if !d.CutsStreams || d.Parallel == nil || *d.Parallel != 1 || d.PrefixCache != nil && !*d.PrefixCache {
			t.Error("want cut streams, 1 parallel request and a prefix cache")
		}
		if d.LongestPrompt < window/4 || d.LongestPrompt > window {
			t.Errorf("got prompts of up to %d tokens in a window of %d", d.LongestPrompt, window)
		}
	})
}
