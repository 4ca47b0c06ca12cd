package dataset

import (
	"fmt"
	"slices"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// trace is what the readers of production traces share. In all of them a request gives its whole prompt.
type trace struct {
	table *table
	// The names of the lengths and of the time, as keys.
	input, output, time string
	times               timestamps
	unused              map[string]bool // names that mean nothing to a replay
}

// optionalSeconds returns unset if r has nothing under key.
func optionalSeconds(r rows.Record, key string) (time.Duration, error) {
	v, ok := r.Get(key)
	if !ok {
		return unset, nil
	}
	return v.Seconds(key)
}

// lengths starts a row from the two lengths of a request.
func (t *trace) lengths(r rows.Record) (out row, err error) {
	out = row{line: int32(r.Line), think: unset, at: unset, reset: true}
	if out.input, err = r.RequireTokens(t.input); err != nil {
		return out, err
	}
	out.output, err = r.RequireTokens(t.output)
	return out, err
}

// request is lengths with the time of the request, as a placeholder.
func (t *trace) request(r rows.Record) (out row, err error) {
	if out, err = t.lengths(r); err == nil {
		out.at, err = t.times.require(r, t.time)
	}
	return out, err
}

// skipIfFailed reports whether r is a failed request, and counts it if so. To a Turn, its length of 0 would mean "not given".
func (t *trace) skipIfFailed(r row) bool {
	if r.input > 0 && r.output > 0 {
		return false
	}
	s := &t.table.skipped
	s.Rows, s.Input, s.Output = s.Rows+1, s.Input+int(r.input), s.Output+int(r.output)
	return true
}

// noteUnused remembers the names of r other than its lengths, its time and the used ones.
func (t *trace) noteUnused(r rows.Record, used ...string) {
	for i := range r.Fields {
		f := &r.Fields[i]
		is := func(key string) bool { return string(f.Folded) == key }
		if is(t.input) || is(t.output) || is(t.time) || slices.ContainsFunc(used, is) || t.unused[string(f.Name)] {
			continue
		}
		if t.unused == nil {
			t.unused = map[string]bool{}
		}
		t.unused[string(f.Name)] = true
	}
}

// finish adds to notes what was left out.
func (t *trace) finish(notes []string) ([]string, error) {
	failed := t.table.skipped.Rows
	if t.table.rows.len() == 0 {
		return nil, fmt.Errorf("no request has both a prompt and a reply (failed ones: %d); give a trace with lengths above 0", failed)
	}
	if failed > 0 {
		notes = append(notes, fmt.Sprintf("left out %d of %d requests as failed: their prompt or reply has 0 tokens",
			failed, failed+t.table.rows.len()))
	}
	return noteNames(notes, "these keys do not affect the replay", t.unused), nil
}
