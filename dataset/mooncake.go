package dataset

// mooncakeReader reads native rows that each give a whole prompt.
type mooncakeReader struct {
	reader
	table *table
}

func matchesMooncake(r record) bool {
	_, hashed := r.get("hash_ids")
	_, inSession := r.get("session_id")
	return hashed && !inSession && !r.has("parley")
}

func newMooncakeReader(t *table, o Options) reader {
	n := newFlatReader(t, o)
	n.isMooncake = true
	return mooncakeReader{n, t}
}

func (m mooncakeReader) finish() ([]string, error) {
	hashed := false
	for r := range m.table.rows.all() {
		r.reset, hashed = true, hashed || len(r.blocks) > 0
	}
	notes, err := m.reader.finish()
	if !hashed && m.startAlike() {
		notes = append(notes, startAlikeNote)
	}
	return notes, err
}

// startAlike gives the prompts of each session the same opening, where they are only lengths. It reports whether any are.
func (m mooncakeReader) startAlike() (found bool) {
	for i := range m.table.sessions.len() {
		s := m.table.sessions.at(int32(i))
		for r := range m.table.rowsOf(s) {
			if s.turns > 1 && r.input > 0 && r.text == "" {
				r.startAlike(i)
				found = true
			}
		}
	}
	return found
}

// repeatedOpenings counts the turns that add to a history, but look like whole prompts.
func repeatedOpenings(t *table) (count int) {
	for r := range t.rows.all() {
		if r.next == 0 || len(r.blocks) == 0 {
			continue
		}
		if next := t.rows.at(r.next); !next.reset && len(next.blocks) > 0 && next.blocks[0] == r.blocks[0] {
			count++
		}
	}
	return count
}
