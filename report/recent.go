package report

import (
	"slices"
	"time"

	"example.com/parley/session"
)

// Recent describes the turns that ended in the last span of a run in progress, warm-up included. It is cheap enough
// to call during the run, because it fills in only CachedShare, Goodput, and of Metrics the TTFT, the ITL and the rates.
// A turn counts towards the rates in full, though it may have begun before the span.
func Recent(records []*session.Record, span time.Duration, limits []Limit) *Summary {
	rows := make([]row, 0, len(records))
	var urls []string
	for _, r := range records {
		if r.Status == session.Skipped || r.Sent.IsZero() {
			continue
		}
		if !slices.Contains(urls, r.URL) {
			urls = append(urls, r.URL)
		}
		row := newRow(r)
		row.url = uint16(slices.Index(urls, r.URL))
		row.verdict = checkGoodput(limits, r, row)
		rows = append(rows, row)
	}
	fillUnreportedMisses(rows)
	s := &Summary{CachedShare: cachedShare(rows), Goodput: goodput(limits, rows)}

	done := extent(rows).work(rows)
	done.seconds = span.Seconds()
	scratch := make(workspace, len(rows))
	s.Metrics = scratch.metrics(nil, done)
	for _, m := range []Metric{Definition(TimeToFirstToken), Definition(InterTokenLatency)} {
		if values := scratch.values(rows, m.ofTurn); len(values) > 0 {
			s.Metrics[m.Key] = describe(m.Unit, values)
		}
	}
	return s
}
