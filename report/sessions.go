package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/parley/session"
)

// sessionRow is the part of a row that a session's figures need. It is half the size of a row.
type sessionRow struct {
	session                         int
	sent                            int64
	ttft, secondToken, latency, itl float64
	prompt, output                  tokens
	ended                           int64
}

func (r sessionRow) row() row {
	unknown := math.NaN()
	return row{
		ok: true, sent: r.sent, ended: r.ended, prompt: r.prompt, output: r.output,
		ttft: r.ttft, secondToken: r.secondToken, latency: r.latency, itl: r.itl,
		maxGap: unknown, userWait: unknown, lag: unknown, readLag: unknown,
	}
}

// EachSession reads the records again, and visits the sessions in the order of their source. Ids repeat when a file loops.
// A session's throughputs are over its own time, and it has no metrics if it has no ok turn after warm-up.
// Goodput, pauses, waits and lags are left out.
func (s *Summary) EachSession(visit func(id string, metrics Metrics) error) error {
	ids, all, err := s.sessionRows()
	if err != nil {
		return err
	}
	var rows []row
	var scratch workspace
	for _, place := range slices.Sorted(maps.Keys(ids)) {
		for rows = rows[:0]; len(all) > 0 && all[0].session == place; all = all[1:] {
			rows = append(rows, all[0].row())
		}
		scratch = slices.Grow(scratch, len(rows))
		if err := visit(ids[place], scratch.metrics(rows, okExtent(rows).work(rows))); err != nil {
			return err
		}
	}
	return nil
}

// sessionRows returns each session's id by its place, and the measured turns sorted by that place.
func (s *Summary) sessionRows() (map[int]string, []sessionRow, error) {
	ids, rows := make(map[int]string, s.Sessions), make([]sessionRow, 0, s.Counts.OK)
	err := s.EachRecord(func(record *session.Record) {
		if _, seen := ids[record.Session]; !seen {
			ids[record.Session] = strings.Clone(record.SessionID) // The parser's string may keep its whole line alive.
		}
		if r := newRow(record, 0); r.ok && !r.warmup {
			rows = append(rows, sessionRow{
				session: record.Session, sent: r.sent, ended: r.ended, prompt: r.prompt, output: r.output,
				ttft: r.ttft, secondToken: r.secondToken, latency: r.latency, itl: r.itl,
			})
		}
	})
	slices.SortFunc(rows, func(a, b sessionRow) int { return cmp.Compare(a.session, b.session) })
	return ids, rows, err
}
