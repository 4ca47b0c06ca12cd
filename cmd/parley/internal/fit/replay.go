package fit

import (
	"slices"
	"sort"
	"time"

	"example.com/parley/internal/engine"
	"example.com/parley/internal/kvcache"
)

// Timing is what the model predicts for a request. A time is 0 if the request was cancelled before it, or rejected.
type Timing struct{ TTFT, Latency time.Duration }

// Replay sends each request of a series to the model at its measured time, with its measured cache hit.
func Replay(p engine.Params, s Series) []Timing {
	timings, _ := replay(p, s, false)
	return timings
}

// An action sends or cancels request i.
type action struct {
	at     time.Duration
	i      int
	cancel bool
}

// replay is Replay, and also counts the events that it took. With closedLoop, a request that waited for another's end does so in the model too;
// otherwise a small error in speed would pile up a queue that the real client could never have made.
func replay(p engine.Params, s Series, closedLoop bool) (_ []Timing, eventCount int) {
	if len(s) == 0 {
		return nil, 0
	}
	p.CacheTokens = p.KVTokens // The hits are given, so the cache only serves preempted requests and shared prefixes.
	e := engine.New(p)
	timings, sent, jobs := make([]Timing, len(s)), make([]time.Duration, len(s)), make([]*engine.Job, len(s))
	var due []action // the actions that depend on earlier ones, soonest first
	schedule := func(a action) {
		due = slices.Insert(due, sort.Search(len(due), func(k int) bool { return due[k].at > a.at }), a)
	}
	followers := map[int][]int{}
	waits := func(i int) bool { return closedLoop && s[i].follows > 0 && s[i].follows <= i }
	for i := range s {
		if waits(i) {
			followers[i-s[i].follows] = append(followers[i-s[i].follows], i)
		}
	}
	ended := func(i int, at time.Duration) {
		for _, next := range followers[i] {
			schedule(action{at + max(s[next].Sent-s[i].end(), 0), next, false})
		}
		delete(followers, i)
	}

	var events []engine.Event
	for next := 0; ; eventCount++ {
		for next < len(s) && waits(next) {
			next++
		}
		a := action{at: engine.Never}
		if next < len(s) {
			a = action{s[next].Sent - s[0].Sent, next, false}
		}
		isDue := len(due) > 0 && due[0].at < a.at
		if isDue {
			a = due[0]
		}
		if t := e.Next(); t < a.at {
			events = e.Advance(t, events[:0])
			for _, event := range events {
				switch event.Kind {
				case engine.FirstToken:
					timings[event.ID].TTFT = event.At - sent[event.ID]
					continue
				case engine.Done:
					timings[event.ID].Latency = event.At - sent[event.ID]
				}
				ended(event.ID, event.At)
			}
			continue
		}
		switch {
		case a.at == engine.Never:
			return timings, eventCount
		case isDue:
			due = due[1:]
		default:
			next++
		}
		if a.cancel {
			jobs[a.i].Cancel(a.at)
			ended(a.i, a.at)
			continue
		}
		o := &s[a.i]
		r := engine.Request{ID: a.i, Prompt: o.Prompt, Output: o.Output, Cached: o.Cached}
		if shared := min(o.shared, o.Cached); shared > 0 {
			r.Segments = []kvcache.Segment{{Tokens: shared}}
		}
		sent[a.i], jobs[a.i] = a.at, e.Submit(a.at, r)
		if o.CancelAfter > 0 {
			schedule(action{a.at + o.CancelAfter, a.i, true})
		}
	}
}
