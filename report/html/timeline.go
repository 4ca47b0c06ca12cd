package html

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	maxTimelineRows  = 40
	maxTimelineTurns = 800 // of all rows together
	maxRowTurns      = 100
)

// The kinds of span, in the order of spanKinds.
const (
	spanGenerating = iota
	spanWaiting
	spanThinking
	spanFailed
	spanCancelled
	spanAwaiting
)

var spanKinds = []string{"Generating", "Waiting", "Thinking", "Failed", "Cancelled", "Awaiting sub-agents"}

// sessionSample holds the first turns of the sessions with the lowest keys. The cutoff only
// falls, so a session that is in the sample at the end has been there since its first record.
type sessionSample struct {
	rows     bottomK[*timelineRow]
	rowTurns int
}

type timelineRow struct {
	session int
	name    string
	turns   bottomK[timelineTurn]
}

type timelineTurn struct {
	number int
	phases
}

func newSessionSample(s *report.Summary) *sessionSample {
	rows := min(max(s.Sessions-s.SubAgents, 1), maxTimelineRows)
	return &sessionSample{rows: bottomK[*timelineRow]{limit: rows}, rowTurns: min(maxTimelineTurns/rows, maxRowTurns)}
}

func (t *sessionSample) add(r *session.Record, at phases) {
	if r.ParentTurn > 0 {
		return
	}
	own := rank{key: sessionKey(r)}
	i, found := slices.BinarySearchFunc(t.rows.ranks, own, rank.compare)
	if !found {
		t.rows.offer(own, func() *timelineRow {
			return &timelineRow{session: r.Session, name: sessionName(r), turns: bottomK[timelineTurn]{limit: t.rowTurns}}
		})
	}
	if i < len(t.rows.items) {
		t.rows.items[i].turns.offer(rank{value: float64(r.Turn)}, func() timelineTurn { return timelineTurn{r.Turn, at} })
	}
}

func (row *timelineRow) start() time.Duration { return row.turns.items[0].due }

func (t *sessionSample) section(s *report.Summary) *page.Section {
	rows := slices.SortedFunc(slices.Values(t.rows.items), func(a, b *timelineRow) int {
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(a.session, b.session))
	})
	if len(rows) == 0 {
		return nil
	}
	timeline := &page.Timeline{X: timeAxis(0), Label: "Sessions, in order of start", Kinds: spanKinds}
	section := &page.Section{Title: "Sessions", Timeline: timeline, Note: "Waiting lasts from when a turn is due to its first token."}
	if !s.Run.Streaming {
		section.Note = "Waiting lasts from when a turn is due to its whole reply, which was not streamed."
	}
	// On the clock of a long run, a few short sessions would be too small to see.
	sampled := t.rows.dropped()
	if sampled {
		timeline.X.Label = "Time since the session's start"
		section.Note += fmt.Sprintf(" A random sample: %d of %s.", len(rows), display.Count(s.Sessions-s.SubAgents, "session"))
	}
	if s.SubAgents > 0 {
		section.Title = "Root sessions"
	}
	if slices.ContainsFunc(rows, func(row *timelineRow) bool { return row.turns.dropped() }) {
		section.Note += fmt.Sprintf(" Only the first %d turns of a session are shown.", t.rowTurns)
	}
	for _, row := range rows {
		var zero time.Duration
		if sampled {
			zero = row.start()
		}
		timeline.Rows = append(timeline.Rows, row.spans(zero, s.Run.Streaming))
	}
	return section
}

func (row *timelineRow) spans(zero time.Duration, streaming bool) (spans []page.Span) {
	for _, t := range row.turns.items {
		add := func(kind int, from, to time.Duration) {
			if to > from || kind == spanFailed {
				spans = append(spans, page.Span{
					Kind: kind, From: (from - zero).Seconds(), To: (to - zero).Seconds(), Faint: kind == spanThinking || kind == spanAwaiting,
					Note: fmt.Sprintf("Session %s, turn %d", row.name, t.number),
				})
			}
		}
		add(spanAwaiting, t.idle, t.joined)
		add(spanThinking, t.joined, t.due)
		switch {
		case t.status == session.Failed:
			add(spanFailed, t.due, t.ended)
		case t.status == session.Cancelled:
			add(spanCancelled, t.due, t.ended)
		case streaming:
			add(spanWaiting, t.due, t.firstToken)
			add(spanGenerating, t.firstToken, t.ended)
		default:
			add(spanWaiting, t.due, t.ended)
		}
	}
	return spans
}
