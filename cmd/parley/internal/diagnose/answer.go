package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/parley/internal/display"
)

// typicalPrompt is the prompt, in tokens, whose wait is divided into parts.
func (e *prober) typicalPrompt() int {
	const typical = 1000
	if window := e.conn.Server.ContextWindow; window > 0 && window <= typical {
		return *e.LongestPrompt
	}
	return typical
}

// Part is a share of the wait for the first token of a typical prompt.
type Part struct {
	Name string  `json:"name"` // a key of causes
	MS   float64 `json:"ms"`
}

// causes has the words for each part.
var causes = map[string]struct{ label, advice string }{
	"network": {"the network", "Run the client nearer to the server, or take out a proxy or VPN on the way."},
	"server": {"a wait in the server, however short the prompt",
		"It points to a queue, routing or overhead. " +
			"Try another hour, model or tier, or give whoever runs the server the slowest requests above."},
	"chunking": {"filling the first chunk", "Ask for smaller chunks: look for a stream interval, or a content filter that buffers."},
	"prefill": {"reading the prompt (prefill)",
		"It is normal for the wait to grow in line with the prompt. To shorten it, send fewer new tokens or use faster hardware."},
}

// conclude turns the measurements into words.
func (e *prober) conclude() {
	e.Requests, e.Slowest = e.conn.Client.Requests(), slowest(e.records)
	if errors.Is(e.err, context.Canceled) {
		e.Stopped = "interrupted"
	} else if e.err != nil {
		e.Stopped = e.err.Error()
	}
	e.Parts, e.Answer = []Part{}, `No reply to "Hello" was timed, so the wait cannot be explained.`
	if e.BaseTTFTMS != nil {
		e.Parts = e.parts()
		e.Dominant, e.Answer = &e.Parts[0].Name, e.answer()
	}
	e.addFindings()
}

// parts returns the parts that are known, the largest first.
func (e *prober) parts() (parts []Part) {
	rest := *e.BaseTTFTMS
	take := func(name string, ms float64) {
		ms = min(ms, rest)
		parts, rest = append(parts, Part{name, *rounded(ms)}), rest-ms
	}
	if e.RoundTripMS != nil {
		take("network", *e.RoundTripMS)
	}
	if ms := e.chunkingMS(); ms > 0 {
		take("chunking", ms)
	}
	if e.PrefillMSPerToken != nil {
		// Even "Hello" has a prompt to read, and the line says what is left without one.
		rest -= min(max(*e.BaseTTFTMS-e.line.intercept, 0), e.line.slope*float64(e.helloPrompt-e.helloCached), rest)
		parts = append(parts, Part{"prefill", *rounded(e.line.slope * float64(e.typicalPrompt()))})
	}
	take("server", rest)
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.MS, a.MS) })
	return parts
}

// chunkingMS is how long the first token waits for the others of its chunk.
func (e *prober) chunkingMS() float64 {
	if e.DecodePerSecond == nil || *e.TokensPerChunk < 1.5 {
		return 0
	}
	return (*e.TokensPerChunk - 1) * 1000 / *e.DecodePerSecond
}

func (e *prober) answer() string {
	var total float64
	for _, part := range e.Parts {
		total += part.MS
	}
	top := e.Parts[0]
	text := fmt.Sprintf(`"Hello" gets its first token after %s`, formatMS(*e.BaseTTFTMS))
	if e.PrefillMSPerToken != nil {
		text += fmt.Sprintf(", and a new prompt of %s would wait about %s", display.Count(e.typicalPrompt(), "token"), formatMS(total))
	}
	text += fmt.Sprintf(". The largest part of that, %s, is %s. ", formatMS(top.MS), causes[top.Name].label)
	switch {
	case e.buffered && top.Name == "server":
		return text + "But replies were held back, so that part includes the writing of later tokens, and the server's own " +
			"first token was not seen. Turn off buffering, or turn on streaming, and run this again."
	case e.PrefillMSPerToken == nil && e.PrefillAtMost == nil:
		return text + causes[top.Name].advice + " How the wait grows with the prompt was not measured."
	case e.PrefillMSPerToken == nil && *e.PrefillAtMost*float64(e.typicalPrompt()) >= noticeableMS:
		return text + causes[top.Name].advice + fmt.Sprintf(" Noise hid how the wait grows with the prompt: %s may add up to %s.",
			display.Count(e.typicalPrompt(), "token"), formatMS(*e.PrefillAtMost*float64(e.typicalPrompt())))
	case total < 2*noticeableMS:
		return text + "That is quick: if users wait longer, look at longer prompts, or at queueing under load with parley capacity."
	case top.Name == "prefill":
		return text + causes[top.Name].advice + e.cacheAdvice()
	}
	return text + causes[top.Name].advice
}

func (e *prober) cacheAdvice() string {
	switch {
	case e.PrefixCache == nil:
		return ""
	case *e.PrefixCache:
		return fmt.Sprintf(" Caching helps here: a follow-up to a prompt that took %s took %s. "+
			"It needs the start of the prompt to stay the same, and does nothing for new text.", formatMS(*e.ColdTTFTMS), formatMS(*e.FollowUpTTFTMS))
	}
	return " A prefix cache would spare later turns most of that wait, though not the first."
}

// formatMS writes milliseconds with about three digits.
func formatMS(ms float64) string {
	switch {
	case ms >= 1000:
		return display.Number(ms/1000, 2) + " s"
	case ms >= 100:
		return display.Number(ms, 0) + " ms"
	case ms >= 10:
		return display.Number(ms, 1) + " ms"
	}
	return display.Number(ms, 2) + " ms"
}
