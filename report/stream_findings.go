package report

import (
	"fmt"

	"example.com/parley/session"
)

// bufferedShare is the share of ok turns that must be buffered for a finding. A lost packet can cause a few.
const bufferedShare = 0.1

// streamTally counts the measured ok turns whose replies did not come token by token.
type streamTally struct {
	buffered int
	whole    int // came as one JSON value
}

func (t *streamTally) add(r *session.Record) {
	if r.Buffered {
		t.buffered++
	}
	if r.LatencyMS != nil && r.TTFTMS == nil {
		t.whole++
	}
}

func streamBuffered(_ *Summary, e *evidence) string {
	if e.streams.buffered == 0 || float64(e.streams.buffered) < bufferedShare*float64(e.ok) {
		return ""
	}
	return fmt.Sprintf("In %d of %d turns the reply came in bursts although Parley read on time, so TTFT, ITL and pauses "+
		"describe a buffer on the way and not the server. Turn off response buffering in the proxy or gateway "+
		"(in nginx, proxy_buffering off), or point --url at the server itself.", e.streams.buffered, e.ok)
}

func streamIgnored(s *Summary, e *evidence) string {
	if e.streams.whole == 0 || !s.Run.Streaming {
		return ""
	}
	return fmt.Sprintf("The run was to stream, but in %d of %d turns the reply came in one piece, so those turns have no TTFT or ITL. "+
		"Turn on streaming in the server or gateway, or give --no-streaming.", e.streams.whole, e.ok)
}
