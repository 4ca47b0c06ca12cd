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
