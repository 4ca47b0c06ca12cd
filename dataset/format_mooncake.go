package dataset

import "example.com/parley/dataset/internal/rows"

// mooncakeReader reads native rows that each give a whole prompt.
type mooncakeReader struct{ *nativeReader }

func matchesMooncake(r rows.Record) bool {
	return r.HasValue("hash_ids") && !r.HasValue("session_id") && !r.Has("parley")
}

func newMooncakeReader(t *table, o Options) reader {
	n := newTurnReader(t, o)
	n.isMooncake = true
	return mooncakeReader{n}
}

func (m mooncakeReader) finish() ([]string, error) {
	hashed := false
	for r := range m.table.rows.all() {
		r.reset, hashed = true, hashed || len(r.blocks) > 0
	}
	notes, err := m.nativeReader.finish()
	if !hashed && m.sharePrefixes() {
		notes = append(notes, sharedPrefixNote)
	}
	return notes, err
}

// sharePrefixes gives the prompts of each session the same opening, where they are only lengths. It reports whether any are.
func (m mooncakeReader) sharePrefixes() (found bool) {
	for i := range m.table.sessions.len() {
		s := m.table.sessions.at(int32(i))
		for r := range m.table.rowsOf(s) {
			if s.turns > 1 && r.input > 0 && r.text == "" {
				r.shareSessionPrefix(i)
				found = true
			}
		}
	}
	return found
}
