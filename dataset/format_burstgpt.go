package dataset

import (
	"fmt"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// burstGPTReader reads BurstGPT, with or without the sessions of its third release.
// Until finish, a row's think holds its own elapsed time.
type burstGPTReader struct{ trace }

func matchesBurstGPT(r rows.Record) bool { return r.Has("request_tokens", "response_tokens") }

func newBurstGPTReader(t *table, o Options) reader {
	return &burstGPTReader{trace{table: t, input: "request_tokens", output: "response_tokens", time: "timestamp", times: newTimestamps(o, rows.Seconds)}}
}

func (b *burstGPTReader) read(rec rows.Record) error {
	b.noteUnused(rec, "session_id", "elapsed_time", "total_tokens")
	r, err := b.request(rec)
	if err != nil {
		return err
	}
	if r.think, err = optionalSeconds(rec, "elapsed_time"); err != nil || b.skipIfFailed(r) {
		return err
	}
	var id []byte
	if v, ok := rec.Get("session_id"); ok {
		if id, err = v.ID("session_id"); err != nil {
			return err
		}
		i, found := b.table.find(id)
		if !found {
			i = int32(b.table.sessions.len())
		}
		r.shareSessionPrefix(int(i))
	}
	b.table.add(id, r)
	return nil
}

func (b *burstGPTReader) finish() ([]string, error) {
	notes, err := b.times.resolve(&b.table.rows)
	if err != nil {
		return nil, err
	}
	for s := range b.table.sessions.all() {
		if err := b.setThinkTimes(s); err != nil {
			return nil, err
		}
	}
	if b.table.rows.len() > b.table.sessions.len() {
		notes = append(notes, sharedPrefixNote)
	}
	return b.trace.finish(notes)
}

// setThinkTimes gives each row of s the time since the end of the reply before it.
func (b *burstGPTReader) setThinkTimes(s *sessionRows) error {
	var before time.Duration
	elapsed := unset
	for r := range b.table.rowsOf(s) {
		if r.at < before {
			return rows.AtLine(int(r.line), fmt.Errorf("the timestamp is %v earlier than that of the session's row before; sort the rows by time", before-r.at))
		}
		think := unset
		if elapsed != unset {
			think = max(r.at-before-elapsed, 0)
		}
		before, elapsed, r.think = r.at, r.think, think
	}
	return nil
}
