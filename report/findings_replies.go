package report

import (
	"fmt"

	"example.com/parley/session"
)

// bufferedShare is the share of ok turns that must be buffered for a finding. A lost packet can cause a few.
const bufferedShare = 0.1

// longChunk is more tokens than a streaming server puts in one chunk.
const longChunk = 20

// replyCounts counts the measured ok turns whose replies did not come token by token.
type replyCounts struct {
	buffered int
	whole    int // came as one JSON value
	oneChunk int // came as a stream of one long chunk
	empty    int
}

func (t *replyCounts) add(r *session.Record) {
	switch {
	case r.Buffered:
		t.buffered++
	case emptyReply(r):
		t.empty++
	case r.LatencyMS != nil && r.TTFTMS == nil:
		t.whole++
	case r.Chunks != nil && *r.Chunks == 1 && tokensOf(r.OutputTokens)-max(tokensOf(r.ReasoningTokens), 0) >= longChunk:
		t.oneChunk++
	}
}

// emptyReply is row.empty for a record.
func emptyReply(r *session.Record) bool { return r.LatencyMS == nil && tokensOf(r.OutputTokens) <= 0 }

func emptyReplies(_ *Summary, e *evidence) string {
	if e.streams.empty == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d ok turns had an empty reply, with no text and no tokens. They count in requests a second, "+
		"but in no percentile. A gateway may answer so when the server behind it fails: see its log.", e.streams.empty, e.ok)
}

// streamBuffered says nothing of --simulate, which has no proxy and can be set to take no time for a token.
func streamBuffered(s *Summary, e *evidence) string {
	if s.Run.Simulated || e.streams.buffered == 0 || float64(e.streams.buffered) < bufferedShare*float64(e.ok) {
		return ""
	}
	return fmt.Sprintf("In %d of %d turns the reply came in bursts although Parley read on time, so those turns have no ITL, and their TTFT and pauses "+
		"describe a buffer on the way and not the server. Turn off response buffering in the proxy or gateway "+
		"(in nginx, proxy_buffering off), or point --url at the server itself.", e.streams.buffered, e.ok)
}

func streamIgnored(s *Summary, e *evidence) string {
	turns := e.streams.whole
	if 2*e.streams.oneChunk > e.ok { // a few may be tool calls, which some servers send whole
		turns += e.streams.oneChunk
	}
	if turns == 0 || !s.Run.Streaming {
		return ""
	}
	return fmt.Sprintf("The run was to stream, but in %d of %d turns the reply came in one piece, so their first token and ITL "+
		"could not be timed. Turn on streaming in the server or gateway, or give --no-streaming.", turns, e.ok)
}

// unansweredShare is the share of turns with an answer missing from their history that makes a finding.
const unansweredShare = 0.05

func answersMissing(_ *Summary, e *evidence) string {
	if e.unanswered == 0 || float64(e.unanswered) < unansweredShare*float64(e.ok) {
		return ""
	}
	return fmt.Sprintf("In %d of %d turns the history lacked an answer, because an earlier reply was all reasoning, "+
		"so prompts are smaller than planned. Allow more output tokens, or turn the model's reasoning down or off.", e.unanswered, e.ok)
}
