package diagnose

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"example.com/parley/internal/display"
)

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
