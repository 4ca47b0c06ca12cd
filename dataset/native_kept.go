package dataset

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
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
	r := k.table.rows.at(int32(k.table.rows.len() - 1))
	var fields []field
	for _, f := range rec.fields {
		if f, ok := tidy(f, r); ok {
			fields = append(fields, f)
		}
	}
	text := object(fields)
	if text == nil {
		text = []byte("{}")
	}
	k.table.kept = append(k.table.kept, text)
	return nil
}

// tidy returns a field of r as a clean file would spell it, or false if it stands for nothing.
// The reader has checked the field, so nothing here can fail.
func tidy(f field, r *row) (field, bool) {
	v := f.value
	switch f.key() {
	case "session_id", "text", "text_input":
		v = quoted(v.plain())
	case "delay", "timestamp":
		d, _ := v.duration("")
		v = value(formatMillis(&d))
	case "input_length", "output_length":
		n, _ := v.tokens("")
		v = strconv.AppendInt(nil, int64(n), 10)
	case "hash_ids":
		var ids [][]byte
		for _, id := range v.items() {
			whole, _, _ := bytes.Cut(id.unquoted(), []byte("."))
			if bytes.ContainsAny(id, "eE") {
				whole = id
			}
			ids = append(ids, whole)
		}
		v = jsonList(ids)
	case "extra", "parley":
	default:
		return f, !f.isNull() || hasKey(value(r.extra), f.name)
	}
	return newField(f.folded, v), !f.isNull()
}

func hasKey(object value, name []byte) bool {
	if len(object) == 0 {
		return false
	}
	fields, _ := object.appendFields(nil, "")
	return slices.ContainsFunc(fields, func(f field) bool { return bytes.Equal(f.name, name) })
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
			text := t.kept[i]
			if i == 0 {
				text = unmistakable(text, t.name(s))
			}
			if err := encoder.Encode(text); err != nil {
				return err
			}
		}
	}
	return nil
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
