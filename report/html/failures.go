package html

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/session"
)

const maxMessageLength = 300

type failureCause struct {
	kind   session.Kind
	status int
}

// failureGroup is the failures of one cause, and the first of them.
type failureGroup struct {
	count int
	sent  time.Time
	key   uint64
	first []string // its cells
}

type failureGroups map[failureCause]failureGroup

func (f failureGroups) add(r *session.Record) {
	failure := cmp.Or(r.Error, &session.Failure{Kind: "unknown"})
	cause, key := failureCause{failure.Kind, failure.HTTPStatus}, turnKey(r)
	g := f[cause]
	if g.count == 0 || cmp.Or(r.Sent.Compare(g.sent), cmp.Compare(key, g.key)) < 0 {
		g.sent, g.key = r.Sent, key
		g.first = []string{sentTime(r), sessionName(r), display.Integer(r.Turn), excerpt(failure.Message, maxMessageLength)}
	}
	g.count++
	f[cause] = g
}

func (f failureGroups) section() *page.Section {
	if len(f) == 0 {
		return &page.Section{Title: "Failures", Text: "No turn failed."}
	}
	causes := slices.SortedFunc(maps.Keys(f), func(a, b failureCause) int {
		return cmp.Or(cmp.Compare(f[b].count, f[a].count), cmp.Compare(a.kind, b.kind), cmp.Compare(a.status, b.status))
	})
	t := display.Table{{"Cause", "HTTP status", "Turns", "First sent (UTC)", "Session", "Turn", "Message"}}
	for _, cause := range causes {
		status := display.Unknown
		if cause.status != 0 {
			status = strconv.Itoa(cause.status)
		}
		t = append(t, append([]string{excerpt(string(cause.kind), maxIDLength), status, display.Integer(f[cause].count)}, f[cause].first...))
	}
	return withTables(page.Section{Title: "Failures", Note: "Each row shows the first failure of its cause. turns.jsonl has them all."}, t)
}
