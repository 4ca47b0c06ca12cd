package dataset

// mooncakeReader reads native rows whose hash_ids give the whole prompt.
type mooncakeReader struct {
	reader
	table *table
}

func matchesMooncake(r record) bool {
	_, hashed := r.get("hash_ids")
	_, inSession := r.get("session_id")
	return hashed && !inSession && !r.has("parley")
}

func newMooncakeReader(t *table, o Options) reader { return mooncakeReader{newNativeReader(t, o), t} }

func (m mooncakeReader) finish() ([]string, error) {
	for r := range m.table.rows.all() {
		r.reset = r.reset || len(r.blocks) > 0
	}
	return m.reader.finish()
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
