package fit

import (
	"cmp"
	"slices"
	"time"

	"example.com/parley/internal/engine"
)

// Observation is one request that a server got. With neither TTFT nor Latency it is load only.
type Observation struct {
	Sent           time.Duration // from any zero that its Series shares
	Prompt, Output int           // tokens
	Cached         int           // prompt tokens that the server's cache served
	TTFT, Latency  time.Duration // 0 if unknown
	CancelAfter    time.Duration // if not 0, the client hung up this long after Sent, and Output is what it asked for
	HeldOut        bool          // its timings only score the fit; if none is marked, Fit picks a quarter
	Weight         float64       // how much its timings count in the fit; 0 counts as 1

	session      int  // from 1, or 0 if unknown
	shared       int  // prompt tokens that it has in common with other sessions
	follows      int  // how many places before it is the request whose end it waited for, or 0
	cacheCounted bool // the server reported Cached
	unscored     bool // its timings are known, but do not count
}

// Series is all the requests that one server got from a time when it was idle, in order of sending.
type Series []Observation

func (o *Observation) timed() bool { return !o.unscored && (o.TTFT > 0 || o.Latency > 0) }

// end returns the last time at which o is known to have been in flight.
func (o *Observation) end() time.Duration { return o.Sent + max(o.TTFT, o.Latency, o.CancelAfter) }

// itl returns the time between tokens, or 0 if it is unknown.
func itl(ttft, latency time.Duration, output int) time.Duration {
	if ttft == 0 || latency <= ttft || output < 2 {
		return 0
	}
	return (latency - ttft) / time.Duration(output-1)
}

func (s Series) sort() {
	slices.SortStableFunc(s, func(a, b Observation) int { return cmp.Compare(a.Sent, b.Sent) })
}

// A span is a time during which a request held tokens, whose number grew steadily by growth.
type span struct {
	from, to       time.Duration
	tokens, growth int
}

// peak returns the most spans, and the most tokens, at one time.
func peak(spans []span) (count, tokens int) {
	type change struct {
		at           time.Duration
		count        int
		tokens, rate float64
	}
	changes := make([]change, 0, 2*len(spans))
	for _, s := range spans {
		if s.to > s.from {
			rate := float64(s.growth) / float64(s.to-s.from)
			changes = append(changes, change{s.from, 1, float64(s.tokens), rate}, change{s.to, -1, -float64(s.tokens + s.growth), -rate})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), a.count-b.count) })
	var now change
	for _, c := range changes {
		now.tokens += now.rate * float64(c.at-now.at)
		tokens = max(tokens, int(now.tokens+0.5))
		now = change{c.at, now.count + c.count, now.tokens + c.tokens, now.rate + c.rate}
		count = max(count, now.count)
	}
	return count, tokens
}

// extent is the range of loads in the data.
type extent struct {
	engine.Seen
	running, runningTokens int // the most at once between their first and last token
	uncached               int // the most prompt tokens that one request had computed
}

func measure(data []Series) (x extent) {
	for _, s := range data {
		var inFlight, running []span
		for i := range s {
			o := &s[i]
			if o.TTFT == 0 && o.Latency == 0 {
				continue
			}
			x.Requests++
			x.PromptTokens, x.uncached = max(x.PromptTokens, o.Prompt), max(x.uncached, o.Prompt-o.Cached)
			output := 0
			if o.Latency > 0 {
				output = o.Output
			}
			x.OutputTokens, x.runningTokens = max(x.OutputTokens, output), max(x.runningTokens, o.Prompt+output)
			inFlight = append(inFlight, span{o.Sent, o.end(), o.Prompt + o.Output, 0})
			if o.TTFT > 0 {
				running = append(running, span{o.Sent + o.TTFT, o.end(), o.Prompt - o.shared, output})
			}
		}
		count, tokens := peak(inFlight)
		x.InFlight, x.InFlightTokens = max(x.InFlight, count), max(x.InFlightTokens, tokens)
		count, tokens = peak(running)
		x.running, x.runningTokens = max(x.running, count, 1), max(x.runningTokens, tokens)
	}
	return x
}
