package report

import (
	"cmp"
	"fmt"
	"slices"
)

// The thresholds of a stall, as docs/reference/metrics.md gives them.
const (
	minStallMS   = 100
	minStalledS  = 0.5  // all stalls together
	minStallPart = 0.02 // of the measured time
)

// stalledSeconds is the time in which Parley was late with some turn and sent no other. In a closed loop a stall
// of any length touches one turn for each slot, so no percentile of lag need show it.
func stalledSeconds(rows []row) float64 {
	gaps := gapsBetweenSends(rows)
	lost := make([]int64, len(gaps))
	// A record tells how late a turn was, but not just when, so the longest gap in which that may have happened is charged.
	charge := func(lateMS float64, within window) {
		if !(lateMS > minStallMS) {
			return
		}
		first, _ := slices.BinarySearchFunc(gaps, within.from, func(gap window, t int64) int { return cmp.Compare(gap.to, t) })
		longest, at := int64(0), -1
		for i := first; i < len(gaps) && gaps[i].from < within.to; i++ {
			if overlap := min(gaps[i].to, within.to) - max(gaps[i].from, within.from); overlap > longest {
				longest, at = overlap, i
			}
		}
		if at >= 0 {
			lost[at] = max(lost[at], min(longest, micros(lateMS)))
		}
	}
	for i := range rows {
		r := &rows[i]
		charge(r.lag, window{r.sent - micros(r.lag), r.sent})
		charge(r.readLag, window{r.sent, r.ended + micros(r.readLag)})
	}
	var total int64
	for _, us := range lost {
		total += us
	}
	return seconds(total)
}

// gapsBetweenSends returns, in order, the stretches without a send that could hold a stall. The last ends with the last reply.
func gapsBetweenSends(rows []row) (gaps []window) {
	times := make([]int64, 0, len(rows)+1)
	for i := range rows {
		times = append(times, rows[i].sent)
	}
	times = append(times, extent(rows).to)
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > micros(minStallMS) {
			gaps = append(gaps, window{times[i-1], times[i]})
		}
	}
	return gaps
}

// stalled returns a sentence if Parley lost enough time to distort the throughput.
func stalled(s *Summary, e *evidence) string {
	measured := s.measured.seconds()
	if e.stalledS < max(minStalledS, minStallPart*measured) {
		return ""
	}
	message := fmt.Sprintf("Parley stalled for %.1f s of the %.1f s measured, as when it is suspended or short of CPU, "+
		"so the server may have had less load than planned, and throughput may be too low.", e.stalledS, measured)
	if lag := s.Metrics[ReadLag]; e.lateMerged > 0 && lag.Distribution != nil {
		message += fmt.Sprintf(" It read replies up to %.0f ms late, so timings suffered too: in %d of %d turns, "+
			"TTFT and the gaps between tokens may be off by that much.", lag.Max, e.lateMerged, e.ok)
	}
	return message
}
