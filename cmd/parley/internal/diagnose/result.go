package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/display"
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

const unknown = "unknown"

// String is the diagnosis for a terminal. It ends with the answer.
func (r *Result) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s at %s · %s\n\n", display.Elide(display.Plain(r.Model), 40), display.Elide(r.URL, 40), display.Count(r.Requests, "request"))
	for _, row := range [][2]string{
		{"New connection", fmt.Sprintf("DNS %s · connect %s · TLS %s", formatMSOr(r.DNSMS, "none"), formatMSOr(r.ConnectMS, unknown), formatMSOr(r.TLSMS, "none"))},
		{"Round trip", formatMSOr(r.RoundTripMS, unknown)},
		{`First token of "Hello"`, r.baseText()},
		{"Prefill", r.prefillText()},
		{"Decode", numberOr(r.DecodePerSecond, " tokens/s")},
		{"Tokens in a chunk", numberOr(r.TokensPerChunk, "")},
		{"Prefix cache", r.cacheText()},
		{"Parallel requests", r.parallelText()},
	} {
		fmt.Fprintf(&out, "%-24s%s\n", row[0], row[1])
	}
	if len(r.Slowest) > 0 {
		out.WriteString("\n" + r.slowestText())
	}
	if len(r.Dirs) > 0 {
		fmt.Fprintf(&out, "\nRuns: %s\n", r.Dir)
	}
	out.WriteString("\n")
	for _, finding := range r.Findings {
		out.WriteString(display.Paragraph(finding.Message))
	}
	if len(r.Findings) > 0 {
		out.WriteString("\n")
	}
	return out.String() + display.Wrap("Answer: "+r.Answer)
}

func formatMSOr(ms *float64, otherwise string) string {
	if ms == nil {
		return otherwise
	}
	return formatMS(*ms)
}

func numberOr(v *float64, unit string) string {
	if v == nil {
		return unknown
	}
	return strings.TrimSuffix(display.Number(*v, 1), ".0") + unit
}

func (r *Result) baseText() string {
	if r.BaseTTFTMS == nil {
		return unknown
	}
	return fmt.Sprintf("%s (median of %d, from %s to %s)", formatMS(*r.BaseTTFTMS), r.BaseSpread.Count, formatMS(r.BaseSpread.Min), formatMS(r.BaseSpread.Max))
}

func (r *Result) prefillText() string {
	if r.PrefillMSPerToken == nil && r.PrefillAtMost == nil {
		return unknown
	}
	longest := display.Count(*r.LongestPrompt, "token")
	if r.PrefillMSPerToken == nil {
		return fmt.Sprintf("lost in the noise, at most %.2g ms a token · tried up to %s", *r.PrefillAtMost, longest)
	}
	return fmt.Sprintf("%.3g ms a token ±%.1f%% · %s · tried up to %s",
		*r.PrefillMSPerToken, *r.PrefillError*100, numberOr(r.PrefillPerSecond, " tokens/s"), longest)
}

func (r *Result) cacheText() string {
	if r.ColdTTFTMS == nil {
		return unknown
	}
	verdict := unknown
	if r.PrefixCache != nil {
		verdict = map[bool]string{true: "yes", false: "no"}[*r.PrefixCache] +
			map[string]string{"server": ", says the server", "timing": ", by timing"}[r.CacheSource]
	}
	return fmt.Sprintf("%s: %s for a long prompt, %s for its follow-up", verdict, formatMS(*r.ColdTTFTMS), formatMS(*r.FollowUpTTFTMS))
}

func (r *Result) parallelText() string {
	switch {
	case r.ParallelRequests == nil && r.CutsStreams != nil:
		return unknown + ": a queue would not stand out from the noise"
	case r.ParallelRequests == nil:
		return unknown
	case *r.CutsStreams:
		return strconv.Itoa(*r.ParallelRequests) + "; more cut each other short"
	case *r.ParallelRequests == maxParallel:
		return strconv.Itoa(maxParallel) + " or more"
	}
	return strconv.Itoa(*r.ParallelRequests) + "; more queue"
}

// slowestText is not a display.Table, since an id is of use only whole and is best aligned left.
func (r *Result) slowestText() string {
	const row = "%-24s  %-7s  %6s  %9s  %s\n"
	text := fmt.Sprintf(row, "Slowest requests (UTC)", "Step", "Prompt", "Wait", "Response id")
	for _, q := range r.Slowest {
		prompt, id := display.Unknown, cmp.Or(display.Plain(q.ResponseID), "sent as "+q.RequestID)
		if q.PromptTokens != nil {
			prompt = display.Number(float64(*q.PromptTokens), 0)
		}
		waited := formatMS(q.WaitMS)
		if q.TTFTMS == nil && q.PromptTokens == nil {
			waited = ">" + waited // nothing came
		}
		const toMilliseconds = len("2006-01-02T15:04:05.000")
		text += fmt.Sprintf(row, q.SentAt[:toMilliseconds]+"Z", q.Probe, prompt, waited, id)
	}
	return text
}
