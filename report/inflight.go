package report

import (
	"slices"
	"sort"
)

// setInFlight gives each row the mean number of requests in flight over its lifetime.
func setInFlight(rows []row) {
	origin := extent(rows).from
	sends := newEvents(rows, func(r *row) int64 { return r.sent - origin })
	ends := newEvents(rows, func(r *row) int64 { return r.ended - origin })
	// busy is the time that all requests together have spent in flight by t.
	busy := func(t int64) int64 { return sends.ages(t-origin) - ends.ages(t-origin) }
	for i := range rows {
		r := &rows[i]
		r.inFlight = float32(ratio(float64(busy(r.ended)-busy(r.sent)), float64(r.ended-r.sent)))
	}
}

// events holds sorted times as running sums: element i is the sum of the first i times.
type events []int64

func newEvents(rows []row, timeOf func(*row) int64) events {
	e := make(events, len(rows)+1)
	for i := range rows {
		e[i+1] = timeOf(&rows[i])
	}
	slices.Sort(e[1:])
	for i := range rows {
		e[i+1] += e[i]
	}
	return e
}

// ages returns the summed age, at t, of the events before t.
func (e events) ages(t int64) int64 {
	before := sort.Search(len(e)-1, func(i int) bool { return e[i+1]-e[i] >= t })
	return int64(before)*t - e[before]
}
