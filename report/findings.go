package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// Finding is something that a reader of the figures should know, with its evidence and what to try.
// Scripts may rely on Code, but not on the wording of Message.
type Finding struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The thresholds of the findings, as docs/reference/metrics.md gives them.
const (
	lateMS       = 25
	tailReadMS   = 100
	tailSendMS   = 500
	minLateTurns = 3 // fewer are noise, although they set the p90 of a tiny run
	backlogMS    = 50
	backlogShare = 0.05 // of sessions
	shortShare   = 0.8  // of the tokens asked for
	causesShown  = 3
)

// rules are in order of severity. Each returns its message, or "" if it does not apply.
var rules = []struct {
	code    string
	message func(*Summary, *evidence) string
}{
	{"predicted", predicted},
	{"saturated", saturated},
	{"extrapolated", extrapolated},
	{"partial", partialRun},
	{"shards_left_out", shardsLeftOut},
	{"failures", failures},
	{"empty_replies", emptyReplies},
	{"client_overloaded", overloaded},
	{"stream_buffered", streamBuffered},
	{"stream_ignored", streamIgnored},
	{"goodput_unmeasured", goodputUnmeasured},
	{"start_skew", startSkew},
	{"shards_differ", shardsDiffer},
	{"backlog", backlog},
	{"prompt_truncated", promptTruncated},
	{"cache_unused", func(_ *Summary, e *evidence) string { return e.cache.unused }},
	{"cache_evicted", func(_ *Summary, e *evidence) string { return e.cache.evicted }},
	{"answers_missing", answersMissing},
	{"short_outputs", shortOutputs},
	{"estimated_tokens", estimatedTokens},
	{"pictures_uncounted", picturesUncounted},
	{"simulated", simulated},
}

func findings(s *Summary, e *evidence) []Finding {
	found := []Finding{}
	for _, rule := range rules {
		if message := rule.message(s, e); message != "" {
			found = append(found, Finding{rule.code, message})
		}
	}
	return found
}

var adviceByKind = map[session.Kind]string{
	session.KindConnect:         "Check that the server is up, and that it takes this many connections.",
	session.KindTimeout:         "Lower the load, or raise --request-timeout.",
	session.KindRateLimited:     "Lower the load, or raise the server's rate limit.",
	session.KindContextOverflow: "Use fewer or shorter turns, or --trim-history, or give the server a larger context window.",
	session.KindBadResponse:     "Check that --url names an OpenAI-compatible API.",
}

func (c failureGroup) outOfFiles() bool {
	return c.Kind == session.KindConnect && strings.Contains(c.Message, "too many open files")
}

func failures(s *Summary, e *evidence) string {
	if s.Counts.Failed == 0 {
		return ""
	}
	slices.SortStableFunc(e.failures, func(a, b failureGroup) int { return cmp.Compare(b.turns, a.turns) })
	var parts []string
	others := s.Counts.Failed
	for _, c := range e.failures[:min(len(e.failures), causesShown)] {
		parts = append(parts, c.describe())
		others -= c.turns
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("%d of other causes", others))
	}
	advice := "See the server's log, and each turn's error in " + runfolder.TurnsFile + "."
	if len(e.failures) > 0 && !namesFlag(e.failures[0].Failure) {
		advice = cmp.Or(adviceByKind[e.failures[0].Kind], advice)
	}
	if slices.ContainsFunc(e.failures, failureGroup.outOfFiles) {
		advice = "Parley itself ran out of file descriptors: raise `ulimit -n`, lower the load, or use more shards."
	}
	return fmt.Sprintf("%d of %d sent turns failed, and no percentile includes them: %s. %s",
		s.Counts.Failed, s.Counts.Failed+s.Counts.OK, strings.Join(parts, "; "), advice)
}

// describe quotes the message, which is the server's and may hold anything.
func (c failureGroup) describe() string {
	const longest = 160 // characters
	text := fmt.Sprintf("%d × %.40s", c.turns, c.Kind)
	if c.HTTPStatus != 0 {
		text += fmt.Sprintf(" (status %d)", c.HTTPStatus)
	}
	message := []rune(strings.Join(strings.Fields(c.Message), " "))
	if len(message) > longest {
		message = append(message[:longest], '…')
	}
	if len(message) > 0 {
		text += fmt.Sprintf(", %q", string(message))
	}
	return text
}

func clientOverloaded(s *Summary, e *evidence) string {
	message := cmp.Or(stalled(s, e), lateTurns(s, e))
	if message == "" {
		return ""
	}
	return message + " Give Parley more CPU, away from the server's, or start fewer sessions at once."
}

func lateTurns(s *Summary, e *evidence) string {
	if size, late := lateness(s.Metrics[ReadLag], e.lateReads, tailReadMS); late {
		if e.lateMerged == 0 {
			return fmt.Sprintf("Parley read replies late (%s), but the kernel's stamps kept the timings true, "+
				"so only the schedule suffered: the load was gentler than planned.", size)
		}
		return fmt.Sprintf("Parley read replies late (%s), so timings suffered: in %d of %d turns, "+
			"TTFT and the gaps between tokens may be off by that much.", size, e.lateMerged, e.ok)
	}
	if size, late := lateness(s.Metrics[Lag], e.lateSends, tailSendMS); late {
		return fmt.Sprintf("Parley sent turns late (%s), so only the schedule suffered: "+
			"timings start at the real send, but the load was gentler than planned.", size)
	}
	return ""
}

func lateness(lag Stat, turns int, tailMS float64) (size string, late bool) {
	if lag.Distribution == nil {
		return "", false
	}
	size = fmt.Sprintf("p90 %.0f ms, p99 %.0f ms", lag.P90, lag.P99)
	return size, (lag.P90 > lateMS || lag.P99 > tailMS) && turns >= minLateTurns
}

func backlog(s *Summary, e *evidence) string {
	queued := s.Run.Queued
	if e.waited+queued == 0 || float64(e.waited+queued) < backlogShare*float64(e.started+queued) {
		return ""
	}
	advice := "Raise --session-concurrency, or start sessions more slowly."
	if load := s.Run.Load; load.Rate > 0 {
		advice = fmt.Sprintf("Raise --session-concurrency from %d, or lower --session-rate from %g.", load.Concurrency, load.Rate)
	}
	var message string
	if e.waited > 0 {
		shown := "TTFT shows (see user_wait)"
		if _, has := s.Metrics[UserWait]; !has {
			shown = "latency shows"
		}
		message = fmt.Sprintf("%d of %d sessions waited for a free slot, for up to %.0f ms, so users waited longer than %s. ",
			e.waited, e.started, e.longestWaitMS, shown)
	}
	if queued > 0 {
		message += fmt.Sprintf("At the deadline %d sessions were still waiting for a slot, and no figure includes them. ", queued)
	}
	return message + advice
}

func promptTruncated(_ *Summary, e *evidence) string {
	if e.truncated == 0 {
		return ""
	}
	return fmt.Sprintf("The server silently cut the prompt in %d of %d turns, from turn %d on, so it did less work than "+
		"was asked. Give it a larger context window, or set --trim-history.", e.truncated, e.ok, e.firstTruncatedTurn)
}

func shortOutputs(_ *Summary, e *evidence) string {
	if e.asked == 0 || float64(e.got) >= shortShare*float64(e.asked) {
		return ""
	}
	turns := float64(e.askedTurns)
	return fmt.Sprintf("Replies averaged %.1f tokens of the %.1f asked for, so latency and later prompts are smaller than planned. "+
		"To force the length, use a server that obeys ignore_eos or min_tokens.", float64(e.got)/turns, float64(e.asked)/turns)
}

func estimatedTokens(s *Summary, e *evidence) string {
	if e.estimated == 0 || s.Run.Tokenizer != "embedded" {
		return ""
	}
	return fmt.Sprintf("The server gave no token counts for %d of %d turns, so lengths, ITL and token throughput rest on "+
		"Parley's own tokenizer, which may not be the model's. Have the server report usage, or give --tokenizer.", e.estimated, e.ok)
}

func picturesUncounted(s *Summary, e *evidence) string {
	if e.picturesUncounted == 0 {
		return ""
	}
	if s.Run.Predicted != nil {
		return fmt.Sprintf("A prediction cannot count pictures, so the %d of %d turns that had some are too short and too fast. "+
			"Add their tokens to the text instead.", e.picturesUncounted, e.ok)
	}
	return fmt.Sprintf("In %d of %d turns the server did not count a prompt that had pictures, so the input lengths leave pictures out, "+
		"and those turns say nothing of the cache. Have the server report usage.", e.picturesUncounted, e.ok)
}

func simulated(s *Summary, e *evidence) string {
	if !s.Run.Simulated && !e.simulated {
		return ""
	}
	return "The server was Parley's simulator, so these figures describe no real one. Point --url at yours."
}
