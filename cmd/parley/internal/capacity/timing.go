package capacity

import (
	"cmp"
	"fmt"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/workload"
	"example.com/parley/report"
	"example.com/parley/session"
)

// window is the part of a step under its whole load: from the first measured send to the last.
// The replies that are awaited after it come under a falling load.
type window struct{ from, to time.Time }

func (w window) length() time.Duration { return w.to.Sub(w.from) }

func measuredWindow(s *report.Summary) (w window, err error) {
	err = s.EachRecord(func(r *session.Record) {
		if r.Sent.IsZero() || r.Warmup {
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

// turnsPerSecond counts each ok turn by the share of it that lies in w. That includes warm-up turns, since a
// session's first is one whenever it is sent, and is load all the same. It is nil if w has no length.
func (w window) turnsPerSecond(s *report.Summary) (*float64, error) {
	if w.length() <= 0 {
		return nil, nil
	}
	var turns float64
	err := s.EachRecord(func(r *session.Record) {
		if r.Status == session.OK {
			took := max(millis.Duration(*cmp.Or(r.EndMS, r.LatencyMS, new(0.0))), 1)
			inside := min(took, w.to.Sub(r.Sent)) - max(0, w.from.Sub(r.Sent))
			turns += float64(max(inside, 0)) / float64(took)
		}
	})
	return new(turns / w.length().Seconds()), err
}

// expectedTime says how long a step will take, if that is well beyond the plan. Few sessions need long for their turns.
// Many keep a server busy with their first requests and their last, for a time that is scaled from the step before.
func expectedTime(survey workload.Survey, load session.Load, sessions int, before []Step) string {
	const noticeable = 10 * time.Second
	forTurns := survey.Thinking / time.Duration(max(survey.Turns, 1)) * minTurns / time.Duration(sessions)
	total := max(load.Duration, load.Warmup+forTurns)
	if len(before) > 0 {
		last := before[len(before)-1]
		if waited := last.lasted - load.Warmup - last.measured; waited > 0 && last.Verdict != unfinished {
			total += time.Duration(float64(waited) * float64(sessions) / float64(last.Sessions))
		}
	}
	if total < load.Duration+noticeable {
		return ""
	}
	return fmt.Sprintf("; at the pace so far, it will take about %s", display.Span(total))
}
