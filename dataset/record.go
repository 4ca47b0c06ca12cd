package dataset

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

// record is one JSON object or one CSV row, however the file was saved. It is valid only during the call that gets it.
// A CSV cell is a JSON value here: a number if it is one, the list or object that it holds, null if empty, else a string.
type record struct {
	line   int // counted through all the files of a folder
	fields []field
}

// field is a member of an object, or a cell under its heading.
type field struct {
	name   []byte // decoded, as written
	folded []byte // see key
	value
}

func newField(name []byte, v value) field { return field{name, fold(name), v} }

// key returns the name in the form that readers match: "Request tokens" is request_tokens.
func (f field) key() string { return string(f.folded) }

// fold returns name in lower case, trimmed, with "_" for each run of spaces and hyphens.
func fold(name []byte) []byte {
	for _, c := range name {
		if (c < 'a' || c > 'z') && c != '_' && (c < '0' || c > '9') {
			isGap := func(r rune) bool { return r == '-' || unicode.IsSpace(r) }
			name = bytes.Join(bytes.FieldsFunc(bytes.ToLower(name), isGap), []byte("_"))
			if key, ok := respelt[string(name)]; ok {
				return []byte(key)
			}
			break
		}
	}
	return name
}

// clone returns a copy of r that stays valid.
func (r record) clone() record {
	c := record{line: r.line}
	for _, f := range r.fields {
		c.fields = append(c.fields, newField(bytes.Clone(f.name), bytes.Clone(f.value)))
	}
	return c
}

// get returns the value under key, unless it is absent or null.
func (r record) get(key string) (value, bool) {
	for i := range r.fields {
		if f := &r.fields[i]; string(f.folded) == key {
			if f.isNull() {
				break
			}
			return f.value, true
		}
	}
	return nil, false
}

// has reports whether r has all the keys, even if they are null.
func (r record) has(keys ...string) bool {
next:
	for _, key := range keys {
		for i := range r.fields {
			if string(r.fields[i].folded) == key {
				continue next
			}
		}
		return false
	}
	return true
}

// keyList returns r's names for a message.
func (r record) keyList() string {
	const most = 60
	var names []string
	for _, f := range r.fields[:min(most, len(r.fields))] {
		names = append(names, value(strconv.Quote(string(f.name))).String())
	}
	if len(r.fields) > most {
		names = append(names, "…")
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
