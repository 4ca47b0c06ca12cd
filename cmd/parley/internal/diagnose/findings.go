package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

// noticeableMS is the least wait that is worth a finding.
const noticeableMS = 100

// rules give the findings. An empty message is none.
var rules = []struct {
	code    string
	message func(*prober) string
}{
	{"incomplete", incomplete},
	{"failures", failures},
	{"variable_ttft", variableTTFT},
	{"slow_connection", slowConnection},
	{"batched_tokens", batchedTokens},
	{"slow_prefill", slowPrefill},
	{"prompt_limit", promptLimit},
	{"no_prefix_cache", noPrefixCache},
	{"cuts_streams", cutsStreams},
	{"queues", queues},
	{"estimated_tokens", estimatedTokens},
	{"simulated", simulated},
}

// ignoredRunFindings are the findings of a run that a rule here replaces, or that the probes cause on purpose.
var ignoredRunFindings = []string{
	"partial", "failures", "prompt_truncated", "cache_unused", "cache_evicted", "short_outputs", "estimated_tokens", "simulated",
}

// addRunFindings keeps every other finding of a probe's run, once for each code.
func (e *prober) addRunFindings(probe string, findings []report.Finding) {
	for _, f := range findings {
		if !slices.Contains(ignoredRunFindings, f.Code) && !e.hasRunFinding(f.Code) {
			e.runFindings = append(e.runFindings, report.Finding{Code: f.Code, Message: "In the " + probe + " step: " + f.Message})
		}
	}
}

func (e *prober) hasRunFinding(code string) bool {
	return slices.ContainsFunc(e.runFindings, func(f report.Finding) bool { return f.Code == code })
}

func incomplete(e *prober) string {
	if e.Stopped == "" {
		return ""
	}
	return fmt.Sprintf("The diagnosis ended early (%s), so the answer rests on what was measured until then.", e.Stopped)
}

// tooLong reports whether r failed as prompts beyond the context window do.
func (e *prober) tooLong(r session.Record) bool {
	if probeOf(r) != "prefill" || e.longest == 0 || orZero(r.NewTokens) <= e.longest {
		return false
	}
	// llama-cpp-python answers such a prompt with an empty stream.
	overflows := []session.Kind{session.KindContextOverflow, session.KindStreamCut, session.KindBadResponse}
	return r.Truncated || r.Error != nil && slices.Contains(overflows, r.Error.Kind)
}

func failures(e *prober) string {
	var causes []string
	failed := 0
	for _, r := range e.records {
		if r.Error == nil || e.tooLong(r) || probeOf(r) == "parallel" && orZero(e.CutsStreams) {
			continue
		}
		if failed++; !slices.ContainsFunc(causes, func(c string) bool { return strings.HasPrefix(c, string(r.Error.Kind)) }) {
			causes = append(causes, fmt.Sprintf("%s in the %s step (%s)", r.Error.Kind, probeOf(r), display.Elide(r.Error.Message, 160)))
		}
	}
	if failed == 0 {
		return ""
	}
	return fmt.Sprintf("%s failed: %s.", display.Count(failed, "request"), strings.Join(causes, "; "))
}

func variableTTFT(e *prober) string {
	s := e.BaseSpread
	if s == nil || s.Max-s.Min < max(2*noticeableMS, s.Min/2) {
		return ""
	}
	return fmt.Sprintf(`The same "Hello" waited from %s to %s. The request did not change, so the cause is other people's load, `+
		"routing or the network. Support can look up the slowest requests by their time and id.", formatMS(s.Min), formatMS(s.Max))
}

func slowConnection(e *prober) string {
	setup := orZero(e.DNSMS) + orZero(e.ConnectMS) + orZero(e.TLSMS)
	if setup < max(noticeableMS, orZero(e.BaseTTFTMS)/5) {
		return ""
	}
	return fmt.Sprintf("A new connection costs %s on top of these waits. Keep one client open for all requests.", formatMS(setup))
}

func batchedTokens(e *prober) string {
	switch {
	case e.buffered:
		return "The reply came all at once or in bursts, so the wait for its first token may include writing the rest, and grow with its length. " +
			"Look for a proxy that buffers responses."
	case e.chunkingMS() > 0:
		return fmt.Sprintf("The server sends about %.0f tokens in a chunk, so the first chunk comes about %s after the first token is made. "+
			"Counting chunks would understate its speed.", *e.TokensPerChunk, formatMS(e.chunkingMS()))
	}
	return ""
}

func slowPrefill(e *prober) string {
	if e.PrefillPerSecond == nil || *e.PrefillPerSecond >= 3*orZero(e.DecodePerSecond) {
		return ""
	}
	return fmt.Sprintf("The server reads %s prompt tokens a second and writes %s. Reading under 3 times as fast as writing suggests that "+
		"prompts are not batched on a GPU. Check that the engine was built for the GPU, that all layers are on it, and its batch size "+
		"(in llama.cpp, n_gpu_layers and n_batch).", display.Number(*e.PrefillPerSecond, 1), display.Number(*e.DecodePerSecond, 1))
}

func promptLimit(e *prober) string {
	for _, r := range slices.Backward(e.records) {
		if e.tooLong(r) {
			return fmt.Sprintf("A prompt of %s was refused or cut, and one of %s worked: the context window probably lies between.",
				display.Count(*r.NewTokens, "token"), display.Count(*e.LongestPrompt, "token"))
		}
	}
	return ""
}

func noPrefixCache(e *prober) string {
	if e.PrefixCache == nil || *e.PrefixCache {
		return ""
	}
	return fmt.Sprintf("A follow-up was not served from a cache: it waited %s, and the prompt before it %s. "+
		"Turn on prefix caching, and keep a conversation on one replica.", formatMS(*e.FollowUpTTFTMS), formatMS(*e.ColdTTFTMS))
}

func cutsStreams(e *prober) string {
	if !orZero(e.CutsStreams) {
		return ""
	}
	return "The server cuts a running reply short when another request arrives. " +
		"llama-cpp-python does so unless started with --interrupt_requests False; for several users, run a server that batches."
}

func queues(e *prober) string {
	if e.ParallelRequests == nil || *e.ParallelRequests == maxParallel || orZero(e.CutsStreams) {
		return ""
	}
	return fmt.Sprintf("The server runs %s at a time, and any more wait for a whole reply to end. "+
		"For more users, raise its number of slots or its batch size.", display.Count(*e.ParallelRequests, "request"))
}

func estimatedTokens(e *prober) string {
	if !slices.ContainsFunc(e.records, func(r session.Record) bool { return r.TokenSource == session.CountedByTokenizer }) {
		return ""
	}
	return "The server streams no token counts, so figures per token are estimates. --tokenizer with the model's own makes them closer."
}

func simulated(e *prober) string {
	if !e.Simulated {
		return ""
	}
	return "The server was Parley's simulator, so these figures describe no real one."
}
