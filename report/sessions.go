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

// EachSession reads the records again, and visits the sessions in the order of their source, each root before its sub-agents.
// Ids repeat when a file loops.
// A session's throughputs are over its own time, and it has no metrics if it has no ok turn after warm-up.
// Goodput, pauses, waits and lags are left out.
func (s *Summary) EachSession(visit func(id string, metrics Metrics) error) error {
	sessions, all, err := s.sessionRows()
	if err != nil {
		return err
	}
	var rows []row
	var scratch workspace
	for _, key := range slices.SortedFunc(maps.Keys(sessions), sessionKey.compare) {
		number := sessions[key]
		i, _ := slices.BinarySearchFunc(all, number, func(r sessionRow, number int) int { return cmp.Compare(r.session, number) })
		for rows = rows[:0]; i < len(all) && all[i].session == number; i++ {
			rows = append(rows, all[i].row())
		}
		scratch = slices.Grow(scratch, len(rows))
		if err := visit(key.id, scratch.metrics(rows, okExtent(rows).work(rows))); err != nil {
			return err
		}
	}
	return nil
}

// sessionKey tells a session from all others.
type sessionKey struct {
	task       int
	parentTurn int // 0 for a root
	id         string
}

func (a sessionKey) compare(b sessionKey) int {
	return cmp.Or(cmp.Compare(a.task, b.task), cmp.Compare(a.parentTurn, b.parentTurn), cmp.Compare(a.id, b.id))
}

// sessionRows numbers the sessions, and returns the measured turns sorted by that number.
func (s *Summary) sessionRows() (map[sessionKey]int, []sessionRow, error) {
	numbers, rows := make(map[sessionKey]int, s.Sessions), make([]sessionRow, 0, s.Counts.OK)
	err := s.EachRecord(func(record *session.Record) {
		key := sessionKey{record.Session, record.ParentTurn, record.SessionID}
		number, seen := numbers[key]
		if !seen {
			key.id, number = strings.Clone(key.id), len(numbers) // The parser's string may keep its whole line alive.
			numbers[key] = number
		}
		if r := newRow(record); r.ok && !r.warmup {
			rows = append(rows, sessionRow{
				session: number, sent: r.sent, ended: r.ended, prompt: r.prompt, output: r.output,
				ttft: r.ttft, secondToken: r.secondToken, latency: r.latency, itl: r.itl,
			})
		}
	})
	slices.SortFunc(rows, func(a, b sessionRow) int { return cmp.Compare(a.session, b.session) })
	return numbers, rows, err
}
