package diagnose

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// Result is a diagnosis. Times are in milliseconds, and nil is what the data cannot tell.
type Result struct {
	URL       string `json:"url"`
	Model     string `json:"model"`
	Simulated bool   `json:"simulated"`
	Requests  int    `json:"requests"`
	Stopped   string `json:"stopped,omitempty"` // why it ended early

	endpoint.Route
	BaseTTFTMS *float64 `json:"base_ttft_ms"`
	BaseSpread *Spread  `json:"base_ttft_spread_ms"`

	PrefillMSPerToken *float64 `json:"prefill_ms_per_token"`
	PrefillError      *float64 `json:"prefill_error"`                // two standard errors, as a fraction
	PrefillAtMost     *float64 `json:"prefill_ms_per_token_at_most"` // set if the slope is lost in noise
	PrefillPerSecond  *float64 `json:"prefill_tokens_per_second"`
	LongestPrompt     *int     `json:"longest_prompt_tokens"`
	DecodePerSecond   *float64 `json:"decode_tokens_per_second"`
	TokensPerChunk    *float64 `json:"tokens_per_chunk"`

	PrefixCache    *bool    `json:"prefix_cache"`
	CacheSource    string   `json:"prefix_cache_source,omitempty"` // "server" or "timing"
	ColdTTFTMS     *float64 `json:"cold_ttft_ms"`
	FollowUpTTFTMS *float64 `json:"follow_up_ttft_ms"`

	ParallelRequests *int  `json:"parallel_requests"`
	CutsStreams      *bool `json:"cuts_streams"`

	Dominant *string          `json:"dominant"` // the name of the largest part
	Parts    []Part           `json:"parts"`
	Answer   string           `json:"answer"`
	Findings []report.Finding `json:"findings"`
	Slowest  []Request        `json:"slowest_requests"`
	Dir      string           `json:"dir"`
	Dirs     []string         `json:"dirs"`
}

// Spread is how far the first tokens of equal requests lay apart.
type Spread struct {
	Count int     `json:"count"`
	Min   float64 `json:"min"`
	P10   float64 `json:"p10"`
	P90   float64 `json:"p90"`
	Max   float64 `json:"max"`
}

// width is p90 − p10, which leaves out a lone outlier.
func (s *Spread) width() float64 { return s.P90 - s.P10 }

// Request is what a provider needs to find a request in its logs.
type Request struct {
	Probe        string         `json:"probe"`
	SentAt       string         `json:"sent_at"`
	Status       session.Status `json:"status"`
	WaitMS       float64        `json:"waited_ms"` // for the first token, or in vain
	TTFTMS       *float64       `json:"ttft_ms"`
	PromptTokens *int           `json:"prompt_tokens"`
	ResponseID   string         `json:"response_id,omitempty"`
	RequestID    string         `json:"request_id"`
}

func probeOf(r session.Record) string {
	name, _, _ := strings.Cut(r.SessionID, "-")
	return name
}

// slowest returns the five slowest requests that ran alone, and the three slowest replies to "Hello":
// long prompts would crowd those out, and no prompt length explains their wait.
func slowest(records []session.Record) []Request {
	all := []Request{}
	for _, r := range records {
		if r.EndMS != nil && probeOf(r) != "parallel" {
			all = append(all, Request{probeOf(r), r.SentAt, r.Status, waitMS(r), r.TTFTMS, r.PromptTokens, r.ResponseID, r.RequestID})
		}
	}
	slices.SortStableFunc(all, func(a, b Request) int { return cmp.Compare(b.WaitMS, a.WaitMS) })
	kept, hellos := all[:0], 0
	for i, r := range all {
		if r.Probe == "hello" {
			hellos++
		}
		if i < 5 || r.Probe == "hello" && hellos <= 3 {
			kept = append(kept, r)
		}
	}
	return kept
}

// save keeps the result beside the run folders.
func (r *Result) save() error {
	if len(r.Dirs) == 0 {
		return nil
	}
	return render.SaveJSON(filepath.Join(r.Dir, "diagnosis.json"), r)
}

// rounded keeps five significant digits.
func rounded(v float64) *float64 {
	if v == 0 {
		return &v
	}
	scale := math.Pow(10, 4-math.Floor(math.Log10(math.Abs(v))))
	return new(math.Round(v*scale) / scale)
}
