package fit

import (
	"cmp"
	"slices"
	"time"
)

// A search replays its data thousands of times, so a large input is cut down to a few windows.
const (
	wholeUpTo   = 4000 // requests
	windowSize  = 400
	windowCount = 5
	mostBefore  = 2000 // requests that lead up to a window
	mostAfter   = 1000
)

// holdOut returns a copy of the data in which every fourth block of requests is held out, unless some already are.
func holdOut(data []Series, requests int) []Series {
	if slices.ContainsFunc(data, func(s Series) bool { return slices.ContainsFunc(s, func(o Observation) bool { return o.HeldOut }) }) {
		return data
	}
	block, n := min(max(requests/16, 1), windowSize/4), 0
	marked := make([]Series, len(data))
	for k, s := range data {
		marked[k] = slices.Clone(s)
		for i := range s {
			if s[i].timed() {
				marked[k][i].HeldOut = n/block%4 == 3
				n++
			}
		}
	}
	return marked
}

// sample returns the data or, if it is large, windows that range from its lightest load to its heaviest.
func sample(data []Series) []Series {
	type window struct {
		series   Series
		from, to int
		load     float64 // the mean number of requests in flight
	}
	if requests(data) <= wholeUpTo {
		return data
	}
	var windows []window
	for _, s := range data {
		for from := 0; from < len(s); from += windowSize {
			w := window{series: s, from: from, to: min(from+windowSize, len(s))}
			var busy, last time.Duration
			fitted := false
			for i := w.from; i < w.to; i++ {
				busy, last = busy+s[i].end()-s[i].Sent, max(last, s[i].end()-s[from].Sent)
				fitted = fitted || s[i].timed() && !s[i].HeldOut
			}
			if w.load = float64(busy) / float64(last); fitted {
				windows = append(windows, w)
			}
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(a.load, b.load) })
	var picked []Series
	count := min(windowCount, len(windows))
	for k := range count {
		w := windows[k*(len(windows)-1)/max(count-1, 1)]
		picked = append(picked, w.series.cut(w.from, w.to))
	}
	for len(picked) > 2 && requests(picked) > wholeUpTo {
		picked = slices.Delete(picked, len(picked)/2, len(picked)/2+1)
	}
	return picked
}

func requests(data []Series) (n int) {
	for _, s := range data {
		n += len(s)
	}
	return n
}

// cut returns s[from:to] and, as load only, the requests that overlap those and the ones that these found in flight.
func (s Series) cut(from, to int) Series {
	first, last, end := from, to, time.Duration(0)
	for range 2 {
		start := s[first].Sent
		for i := first - 1; i >= max(from-mostBefore, 0); i-- {
			if s[i].end() > start {
				first = i
			}
		}
	}
	for i := from; i < to; i++ {
		end = max(end, s[i].end())
	}
	for last < min(to+mostAfter, len(s)) && s[last].Sent < end {
		last++
	}
	window := slices.Clone(s[first:last])
	for i := range window {
		window[i].unscored = window[i].unscored || first+i < from || first+i >= to
	}
	return window
}
