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

// addFindings lists the findings of the probes' runs, and then those of the diagnosis.
func (e *prober) addFindings() {
	e.Findings = append([]report.Finding{}, e.runFindings...)
	if e.Stopped != "" {
		e.add("incomplete", "The diagnosis ended early (%s), so the answer rests on what was measured until then.", e.Stopped)
	}
	e.warnOfFailures()
	e.warnOfSlowness()
	e.warnOfServerLimits()
	if slices.ContainsFunc(e.records, func(r session.Record) bool { return r.TokenSource == session.CountedByTokenizer }) {
		e.add("estimated_tokens", "The server streams no token counts, so figures per token are estimates. "+
			"--tokenizer with the model's own makes them closer.")
	}
	if e.Simulated {
		e.add("simulated", "The server was Parley's simulator, so these figures describe no real one.")
	}
}

func (e *prober) add(code, format string, args ...any) {
	e.Findings = append(e.Findings, report.Finding{Code: code, Message: fmt.Sprintf(format, args...)})
}

// warnOfFailures leaves out the failures that another finding explains.
func (e *prober) warnOfFailures() {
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
	if failed > 0 {
		e.add("failures", "%s failed: %s.", display.Count(failed, "request"), strings.Join(causes, "; "))
	}
}

// warnOfSlowness names what delays the first token of a request that runs alone.
func (e *prober) warnOfSlowness() {
	if s := e.BaseSpread; s != nil && s.Max-s.Min >= max(2*noticeableMS, s.Min/2) {
		e.add("variable_ttft", `The same "Hello" waited from %s to %s. The request did not change, so the cause is other people's load, `+
			"routing or the network. Support can look up the slowest requests by their time and id.", formatMS(s.Min), formatMS(s.Max))
	}
	if setup := orZero(e.DNSMS) + orZero(e.ConnectMS) + orZero(e.TLSMS); setup >= max(noticeableMS, orZero(e.BaseTTFTMS)/5) {
		e.add("slow_connection", "A new connection costs %s on top of these waits. Keep one client open for all requests.", formatMS(setup))
	}
	if e.buffered {
		e.add("batched_tokens", "The reply came all at once or in bursts, so the wait for its first token may include writing the rest, "+
			"and grow with its length. Look for a proxy that buffers responses.")
	} else if ms := e.chunkingMS(); ms > 0 {
		e.add("batched_tokens", "The server sends about %.0f tokens in a chunk, so the first chunk comes about %s after the first token is made. "+
			"Counting chunks would understate its speed.", *e.TokensPerChunk, formatMS(ms))
	}
	if e.PrefillPerSecond != nil && *e.PrefillPerSecond < 3*orZero(e.DecodePerSecond) {
		e.add("slow_prefill", "The server reads %s prompt tokens a second and writes %s. Reading under 3 times as fast as writing suggests that "+
			"prompts are not batched on a GPU. Check that the engine was built for the GPU, that all layers are on it, and its batch size "+
			"(in llama.cpp, n_gpu_layers and n_batch).", display.Number(*e.PrefillPerSecond, 1), display.Number(*e.DecodePerSecond, 1))
	}
}

// warnOfServerLimits covers the context window, the prefix cache and parallel requests.
func (e *prober) warnOfServerLimits() {
	for _, r := range slices.Backward(e.records) {
		if e.tooLong(r) {
			e.add("prompt_limit", "A prompt of %s was refused or cut, and one of %s worked: the context window probably lies between.",
				display.Count(*r.NewTokens, "token"), display.Count(*e.LongestPrompt, "token"))
			break
		}
	}
	if e.PrefixCache != nil && !*e.PrefixCache {
		e.add("no_prefix_cache", "A follow-up was not served from a cache: it waited %s, and the prompt before it %s. "+
			"Turn on prefix caching, and keep a conversation on one replica.", formatMS(*e.FollowUpTTFTMS), formatMS(*e.ColdTTFTMS))
	}
	if orZero(e.CutsStreams) {
		e.add("cuts_streams", "The server cuts a running reply short when another request arrives. "+
			"llama-cpp-python does so unless started with --interrupt_requests False; for several users, run a server that batches.")
	} else if e.ParallelRequests != nil && *e.ParallelRequests != maxParallel {
		e.add("queues", "The server runs %s at a time, and any more wait for a whole reply to end. "+
			"For more users, raise its number of slots or its batch size.", display.Count(*e.ParallelRequests, "request"))
	}
}

// ignoredRunFindings are the findings of a run that this package words itself, or that the probes cause on purpose.
var ignoredRunFindings = []string{
	"partial", "failures", "prompt_truncated", "cache_unused", "cache_evicted", "short_outputs", "estimated_tokens", "simulated",
}

// addRunFindings keeps every other finding of a probe's run, once for each code.
func (e *prober) addRunFindings(probe string, findings []report.Finding) {
	for _, f := range findings {
		seen := slices.ContainsFunc(e.runFindings, func(have report.Finding) bool { return have.Code == f.Code })
		if !seen && !slices.Contains(ignoredRunFindings, f.Code) {
			e.runFindings = append(e.runFindings, report.Finding{Code: f.Code, Message: "In the " + probe + " step: " + f.Message})
		}
	}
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
