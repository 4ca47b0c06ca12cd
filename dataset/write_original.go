package dataset

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// originalRow returns a native row as it was written, apart from spelling, for Write. Sessions alone
// cannot give that back: they lose a delay on a last row, say, or a length beside a text.
func originalRow(rec rows.Record) json.RawMessage {
	var fields []rows.Field
	for _, f := range rec.Fields {
		if !f.IsNull() {
			fields = append(fields, normalizeField(f))
		}
	}
	if !slices.ContainsFunc(fields, isNativeKey) {
		fields = append(fields, rows.NewField([]byte("text"), rows.Value("null"))) // a row must have one
	}
	return rows.Object(fields)
}

// normalizeField returns f as a clean file would spell it. The reader has checked f, so nothing here can fail.
func normalizeField(f rows.Field) rows.Field {
	if !isNativeKey(f) {
		return f
	}
	v := f.Value
	switch f.Key() {
	case "session_id":
		id, _ := v.ID("")
		v = rows.Quote(string(id))
	case "text", "text_input":
		v = rows.Quote(v.Plain())
	case "delay":
		d, _ := v.Duration("")
		v = rows.Value(rows.FormatMillis(&d))
	case "input_length", "output_length":
		n, _ := v.Tokens("")
		v = strconv.AppendInt(nil, int64(n), 10)
	case "hash_ids":
		var ids [][]byte
		for _, id := range v.Items() {
			ids = append(ids, id.Unquoted().TrimZeroFraction())
		}
		v = rows.Array(ids)
	}
	return rows.NewField(f.Folded, v)
}

// writeOriginals writes the original rows of t, grouped by session.
func writeOriginals(encoder *json.Encoder, t *table) error {
	for s := range t.sessions.all() {
		for n, i := int32(0), s.first; n < s.turns; n, i = n+1, t.rows.at(i).next {
			text := withTimestamp(t.originals[i], t.rows.at(i).at)
			if i == 0 {
				text = markAsNative(text, t.name(0))
			}
			if err := encoder.Encode(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// withTimestamp returns an original row with its timestamp in milliseconds, however the file wrote it.
func withTimestamp(original json.RawMessage, at time.Duration) json.RawMessage {
	if at == unset {
		return original
	}
	fields := rows.Value(original).Members()
	for i, f := range fields {
		if f.Key() == "timestamp" {
			fields[i].Value = rows.Value(rows.FormatMillis(&at))
		}
	}
	return rows.Object(fields)
}

// markAsNative returns a file's first row, with its session's id added if only that shows it to be native.
func markAsNative(first json.RawMessage, id string) json.RawMessage {
	fields := rows.Value(first).Members()
	rec := rows.Record{Fields: fields}
	if f := guessFormat(rec); f != nil && f.name == "native" || rec.Has("session_id") {
		return first
	}
	return rows.Object(slices.Insert(fields, 0, rows.NewField([]byte("session_id"), rows.Quote(id))))
}
