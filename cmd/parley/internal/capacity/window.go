package capacity

import (
	"cmp"
	"math"
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/report"
	"example.com/parley/session"
)

// window is the part of a step under its whole load: from the first measured send to the last.
// The replies that are awaited after it come under a falling load.
type window struct {
	from, to time.Time
	// requests has the warm-up too, since a session's first turn is warm-up whenever it is sent, and is load all the same.
	requests []request
}

type request struct {
	sent time.Time
	took time.Duration
	ok   bool
}

func measuredWindow(s *report.Summary) (w window, err error) {
	err = s.EachRecord(func(r *session.Record) {
		if r.Sent.IsZero() {
			return
		}
		took := max(millis.Duration(*cmp.Or(r.EndMS, r.LatencyMS, new(0.0))), 1)
		w.requests = append(w.requests, request{r.Sent, took, r.Status == session.OK})
		if r.Warmup {
			return
		}
		if w.from.IsZero() || r.Sent.Before(w.from) {
			w.from = r.Sent
		}
		if r.Sent.After(w.to) {
			w.to = r.Sent
		}
	})
	return w, err
}

func (w window) length() time.Duration { return w.to.Sub(w.from) }

// inside returns how much of a request lies in w.
func (w window) inside(r request) time.Duration {
	return max(0, min(r.took, w.to.Sub(r.sent))-max(0, w.from.Sub(r.sent)))
}

// turnsPerSecond counts each ok turn by the share of it that lies in w.
func (w window) turnsPerSecond() (turns float64) {
	for _, r := range w.requests {
		if r.ok {
			turns += float64(w.inside(r)) / float64(r.took)
		}
	}
	return turns / w.length().Seconds()
}

// inFlight is the mean number of requests in flight.
func (w window) inFlight() (seconds float64) {
	for _, r := range w.requests {
		seconds += w.inside(r).Seconds()
	}
	return seconds / w.length().Seconds()
}

// meanReply is how long a request takes, by Little's law.
func (w window) meanReply() time.Duration {
	if rate := w.turnsPerSecond(); rate > 0 {
		return time.Duration(w.inFlight() / rate * float64(time.Second))
	}
	return 0
}

// growing reports whether the second half has more requests in flight than the first, by a tenth and by more than chance.
// Under random arrivals, n in flight vary by about the square root of n.
func (w window) growing() bool {
	middle := w.from.Add(w.length() / 2)
	first, second := window{w.from, middle, w.requests}.inFlight(), window{middle, w.to, w.requests}.inFlight()
	return second-first > max(first/10, 2*math.Sqrt(first), 1)
}
