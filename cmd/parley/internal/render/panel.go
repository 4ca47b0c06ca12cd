package render

import (
	"fmt"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	panelColumns, panelRows = 60, 6

	// The panel's figures cover the last windowSpan, or less if more than windowTurns ended in it.
	windowSpan  = 10 * time.Second
	windowTurns = 2048
)

// window is a ring buffer of the last turns. It holds pointers, so that it is quick to copy under a lock.
type window struct {
	turns [windowTurns]*endedTurn
	added int
}

type endedTurn struct {
	session.Record
	at time.Time
}

func (w *window) add(r session.Record) {
	r.Text = nil
	w.turns[w.added%windowTurns] = &endedTurn{r, time.Now()}
	w.added++
}

// last returns all the turns that ended in the last span, which is at most limit.
func (w *window) last(limit time.Duration) (records []*session.Record, span time.Duration) {
	now := time.Now()
	if w.added > windowTurns {
		limit = min(limit, now.Sub(w.turns[w.added%windowTurns].at))
	}
	records = make([]*session.Record, 0, min(w.added, windowTurns))
	for _, turn := range w.turns[:cap(records)] {
		if now.Sub(turn.at) < limit {
			records = append(records, &turn.Record)
		}
	}
	return records, limit
}

func (p *Progress) panel() []string {
	p.mu.Lock()
	done, failed, window := p.done, p.failed, *p.window
	p.mu.Unlock()

	elapsed := time.Since(p.started)
	records, span := window.last(min(elapsed, windowSpan))
	s := report.Recent(records, span, p.plan.Goodput)

	left, good := display.Unknown, display.Unknown
	if d := p.plan.timeLeft(done, elapsed); d > 0 {
		left = "about " + display.Span(max(d, time.Second))
	}
	if s.Goodput != nil {
		good = rate(s, report.RequestGoodput) + " turns/s · " + display.Attainment(s.Goodput.Good, s.Goodput.Judged, 0) + " of turns"
	}
	return []string{
		"Time left   " + left + " · " + display.Count(p.plan.Live(), "live session"),
		"So far      " + p.plan.turns(done) + " · " + display.Integer(failed) + " failed",
		fmt.Sprintf("%-12s%s turns/s · %s tokens/s · cached %s", fmt.Sprintf("Last %.2g s", span.Seconds()),
			rate(s, report.RequestThroughput), rate(s, report.OutputTokenThroughput), display.Share(s.CachedShare)),
		"  TTFT      " + percentiles(s, report.TimeToFirstToken),
		"  ITL       " + percentiles(s, report.InterTokenLatency),
		"  Goodput   " + good,
	}
}

func rate(s *report.Summary, key string) string {
	if stat, ok := s.Metrics[key]; ok {
		return display.Number(stat.Avg, 1)
	}
	return display.Unknown
}

func percentiles(s *report.Summary, key string) string {
	if stat, ok := s.Metrics[key]; ok {
		return "p50 " + display.Number(stat.P50, 1) + " ms · p95 " + display.Number(stat.P95, 1) + " ms"
	}
	return display.Unknown
}
