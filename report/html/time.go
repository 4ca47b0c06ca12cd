package html

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/montanaflynn/stats"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	loadWindows      = 60
	maxTimingWindows = 40
	minWindowTurns   = 20 // on average
	maxWindowTurns   = 500
)

func timeAxis(endS float64) page.Axis {
	return page.Axis{Label: "Time since the first send", Unit: "s", Reach: endS}
}

// overTime cuts a run into equal windows.
type overTime struct {
	length                     time.Duration
	inFlight, thinking, unsent occupancy
	timings                    []bottomK[timings] // a sample of the turns sent in each window
	ok, failed                 []int              // the turns that ended in each of those windows
}

type timings struct{ ttft, latency float64 }

// occupancy is the time spent in each window. Sums of integers do not depend on their order.
type occupancy [loadWindows]time.Duration

func newOverTime(s *report.Summary) *overTime {
	windows := min(max(s.Counts.OK/minWindowTurns, 1), maxTimingWindows)
	return &overTime{
		length:  max(time.Duration(s.DurationS*float64(time.Second)), time.Millisecond),
		timings: slices.Repeat([]bottomK[timings]{{limit: maxWindowTurns}}, windows),
		ok:      make([]int, windows), failed: make([]int, windows),
	}
}

func (o *overTime) addLoad(p phases) {
	window := o.length / loadWindows
	o.thinking.add(p.idle, p.due, window)
	o.unsent.add(p.due, p.sent, window)
	o.inFlight.add(p.sent, p.ended, window)
	switch p.status {
	case session.OK:
		o.ok[o.windowOf(p.ended)]++
	case session.Failed:
		o.failed[o.windowOf(p.ended)]++
	}
}

func (o *overTime) windowOf(t time.Duration) int {
	i := int(float64(len(o.timings)) * t.Seconds() / o.length.Seconds())
	return min(max(i, 0), len(o.timings)-1)
}

func (o *occupancy) add(from, to, window time.Duration) {
	for i := max(from/window, 0); i < loadWindows && i*window < to; i++ {
		o[i] += max(min(to, (i+1)*window)-max(from, i*window), 0)
	}
}

func (o *overTime) addTimings(sent time.Duration, key uint64, t timings) {
	o.timings[o.windowOf(sent)].offer(rank{key: key}, func() timings { return t })
}

func (o *overTime) section(s *report.Summary) *page.Section {
	if s.FirstSent.IsZero() {
		return nil
	}
	section := &page.Section{Title: "Over time", Charts: []page.Chart{o.loadChart(), o.endsChart()}}
	if !slices.ContainsFunc(o.timings, func(w bottomK[timings]) bool { return w.offered > 0 }) {
		return section
	}
	if s.Run.Streaming {
		section.Charts = append(section.Charts, o.timingChart("TTFT", func(t timings) float64 { return t.ttft }))
	}
	section.Charts = append(section.Charts, o.timingChart("Latency", func(t timings) float64 { return t.latency }))
	return section
}

func (o *overTime) loadChart() page.Chart {
	window := o.length / loadWindows
	series := func(name string, spent *occupancy) page.Series {
		return perWindow(name, spent[:], window, float64(window))
	}
	return page.Chart{
		Title: "Load over time", X: timeAxis(o.length.Seconds()), Y: page.Axis{Label: "Sessions", Whole: true},
		Series: []page.Series{series("In flight", &o.inFlight), series("Waiting to send", &o.unsent), series("Thinking", &o.thinking)},
		Note:   fmt.Sprintf("Means over %s, warm-up included. A wait counts only if its turn was sent in the end.", windowText(window)),
	}
}

func (o *overTime) endsChart() page.Chart {
	window := o.length / time.Duration(len(o.timings))
	series := func(name string, counts []int) page.Series { return perWindow(name, counts, window, window.Seconds()) }
	return page.Chart{
		Title: "Turns ended over time", X: timeAxis(o.length.Seconds()), Y: page.Axis{Label: "Rate", Unit: "turns/s"},
		Series: []page.Series{series("Ok", o.ok), series("Failed", o.failed)},
		Note:   fmt.Sprintf("Means over %s, warm-up included.", windowText(window)),
	}
}

// perWindow plots each window's total, divided by per, at the middle of that window.
func perWindow[N int | time.Duration](name string, totals []N, window time.Duration, per float64) page.Series {
	s := page.Series{Name: name}
	for i, total := range totals {
		s.Points = append(s.Points, page.Point{X: (float64(i) + 0.5) * window.Seconds(), Y: float64(total) / per})
	}
	return s
}

func windowText(d time.Duration) string {
	if d < time.Second {
		return "windows of " + display.Number(d.Seconds()*1000, 1) + " ms"
	}
	return "windows of " + display.Number(d.Seconds(), 1) + " s"
}

func (o *overTime) timingChart(name string, of func(timings) float64) page.Chart {
	window := o.length / time.Duration(len(o.timings))
	c := page.Chart{
		Title: name + " over time", X: timeAxis(o.length.Seconds()), Y: page.Axis{Label: name, Unit: "ms"},
		Series: []page.Series{{Name: "p50"}, {Name: "p90"}},
		Note:   "Ok turns by when they were sent, in " + windowText(window) + ".",
	}
	sampled := false
	for i, w := range o.timings {
		var values []float64
		for _, t := range w.items {
			if v := of(t); !math.IsNaN(v) {
				values = append(values, v)
			}
		}
		for j, percent := range []float64{50, 90} {
			v, err := stats.Percentile(values, percent)
			if err != nil { // no turn was sent in this window
				v = math.NaN()
			}
			point := page.Point{X: (float64(i) + 0.5) * window.Seconds(), Y: v, Note: "From " + display.Count(len(values), "turn")}
			c.Series[j].Points = append(c.Series[j].Points, point)
		}
		sampled = sampled || w.dropped()
	}
	if sampled {
		c.Note += fmt.Sprintf(" A random sample of at most %d turns in each.", maxWindowTurns)
	}
	return c
}
