package dataset

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// rowKeeper is a native reader that also keeps each row as it was written, for Write. Sessions alone
// cannot give that back: they lose a delay on a last row, say, or a length beside a text.
type rowKeeper struct {
	reader
	table *table
}

// keepingRows returns r, which reads the format f, wrapped in a rowKeeper if o calls for one.
func keepingRows(r reader, f *format, t *table, o Options) reader {
	if !o.KeepRows || f.name != "native" || o.DelayPosition == "before" {
		return r
	}
	return rowKeeper{r, t}
}

func (k rowKeeper) read(rec record) error {
	if err := k.reader.read(rec); err != nil {
		return err
	}
	var fields []field
	for _, f := range rec.fields {
		if !f.isNull() {
			fields = append(fields, tidy(f))
		}
	}
	if !slices.ContainsFunc(fields, isNativeKey) {
		fields = append(fields, newField([]byte("text"), value("null"))) // a row must have one
	}
	k.table.kept = append(k.table.kept, object(fields))
	return nil
}

func isNativeKey(f field) bool {
	switch f.key() {
	case "session_id", "text", "text_input", "delay", "timestamp", "input_length", "output_length", "hash_ids", "extra", "parley":
		return true
	}
	return false
}

// tidy returns f as a clean file would spell it. The reader has checked f, so nothing here can fail.
func tidy(f field) field {
	if !isNativeKey(f) {
		return f
	}
	v := f.value
	switch f.key() {
	case "session_id":
		id, _ := v.id("")
		v = quoted(string(id))
	case "text", "text_input":
		v = quoted(v.plain())
	case "delay":
		d, _ := v.duration("")
		v = value(formatMillis(&d))
	case "input_length", "output_length":
		n, _ := v.tokens("")
		v = strconv.AppendInt(nil, int64(n), 10)
	case "hash_ids":
		var ids [][]byte
		for _, id := range v.items() {
			ids = append(ids, id.unquoted().whole())
		}
		v = jsonList(ids)
	}
	return newField(f.folded, v)
}

// quoted returns text as a JSON string.
func quoted(text string) value {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSpace(b.Bytes())
}

// writeKept writes the kept rows of t, grouped by session.
func writeKept(encoder *json.Encoder, t *table) error {
	for s := range t.sessions.all() {
		for n, i := int32(0), s.first; n < s.turns; n, i = n+1, t.rows.at(i).next {
			text := withTimestamp(t.kept[i], t.rows.at(i).at)
			if i == 0 {
				text = unmistakable(text, t.name(0))
			}
			if err := encoder.Encode(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// withTimestamp returns a kept row with its timestamp in milliseconds, however the file wrote it.
func withTimestamp(kept json.RawMessage, at time.Duration) json.RawMessage {
	if at == unset {
		return kept
	}
	fields, _ := value(kept).appendFields(nil, "") // it was made from fields
	for i, f := range fields {
		if f.key() == "timestamp" {
			fields[i].value = value(formatMillis(&at))
		}
	}
	return object(fields)
}

// unmistakable returns a file's first row, with its session's id added if only that shows it to be native.
func unmistakable(first json.RawMessage, id string) json.RawMessage {
	fields, _ := value(first).appendFields(nil, "") // it was made from fields
	rec := record{fields: fields}
	if f := guessFormat(rec); f != nil && f.name == "native" || rec.has("session_id") {
		return first
	}
	return object(slices.Insert(fields, 0, newField([]byte("session_id"), quoted(id))))
}
