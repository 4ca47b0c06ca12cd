package report

import "math"

// window is a stretch of time in Unix microseconds, both ends included.
type window struct{ from, to int64 }

// noWindow holds no time, and widens to whatever it is given.
var noWindow = window{math.MaxInt64, math.MinInt64}

func (w window) widen(from, to int64) window { return window{min(w.from, from), max(w.to, to)} }

func (w window) holds(t int64) bool { return w.from <= t && t <= w.to }

func (w window) seconds() float64 {
	if w.to < w.from {
		return 0
	}
	return seconds(w.to - w.from)
}

// share returns how much of the time between from and to lies in w, from 0 to 1.
func (w window) share(from, to int64) float64 {
	if w.holds(from) && w.holds(to) {
		return 1
	}
	if inside := min(to, w.to) - max(from, w.from); inside > 0 {
		return float64(inside) / float64(to-from)
	}
	return 0
}

// work adds up the ok turns in w. A turn across an edge counts by the share of it that is inside.
func (w window) work(rows []row) work {
	done := work{seconds: w.seconds()}
	counted, judged := false, false
	for r := range okRows(rows) {
		done.requests += w.share(r.sent, r.lastToken())
		judged = judged || r.verdict.decided()
		if r.verdict == good {
			done.goodRequests += w.share(r.sent, r.lastToken())
		}
		if r.output >= 0 {
			done.outputTokens += r.output.float() * w.share(r.firstToken(), r.lastToken())
			counted = true
		}
	}
	if !counted {
		done.outputTokens = math.NaN()
	}
	if !judged {
		done.goodRequests = math.NaN()
	}
	return done
}

// extent runs from the first send to the last end.
func extent(rows []row) window {
	w := noWindow
	for i := range rows {
		w = w.widen(rows[i].sent, rows[i].ended)
	}
	return w
}

// okExtent runs from the first send of an ok turn to the last token of one.
func okExtent(rows []row) window {
	w := noWindow
	for r := range okRows(rows) {
		w = w.widen(r.sent, r.lastToken())
	}
	return w
}
