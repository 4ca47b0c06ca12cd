package rows

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Record is one JSON object or one CSV row, however the file was saved. It is valid only during the call that gets it.
// A CSV cell is a JSON value here: a number if it is one, the list or object that it holds, null if empty, else a string.
type Record struct {
	Line   int // where it starts
	Fields []Field
}

// Field is a member of an object, or a cell under its heading.
type Field struct {
	Name   []byte // decoded, as written
	Folded []byte // Name in the form that Key returns; comparing it does not allocate
	Value
}

func NewField(name []byte, v Value) Field { return Field{name, fold(name), v} }

// Key returns the name in the form that readers match: "Request tokens" is request_tokens.
func (f Field) Key() string { return string(f.Folded) }

// fold returns name in lower case, trimmed, with "_" for each run of spaces and hyphens.
func fold(name []byte) []byte {
	for _, c := range name {
		if (c < 'a' || c > 'z') && c != '_' && (c < '0' || c > '9') {
			isGap := func(r rune) bool { return r == '-' || unicode.IsSpace(r) }
			name = bytes.Join(bytes.FieldsFunc(bytes.ToLower(name), isGap), []byte("_"))
			if key, ok := keyAliases[string(name)]; ok {
				return []byte(key)
			}
			break
		}
	}
	return name
}

// Clone returns a copy of r that stays valid.
func (r Record) Clone() Record {
	c := Record{Line: r.Line}
	for _, f := range r.Fields {
		c.Fields = append(c.Fields, NewField(bytes.Clone(f.Name), bytes.Clone(f.Value)))
	}
	return c
}

// Get returns the value under key, unless it is absent or null.
func (r Record) Get(key string) (Value, bool) {
	if f := r.Find(key); f != nil && !f.IsNull() {
		return f.Value, true
	}
	return nil, false
}

// Has reports whether r has all the keys, even if they are null.
func (r Record) Has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !r.HasAny(key) })
}

// KeyList returns r's names for a message.
func (r Record) KeyList() string {
	const most = 60
	var names []string
	for _, f := range r.Fields[:min(most, len(r.Fields))] {
		names = append(names, Value(strconv.Quote(string(f.Name))).String())
	}
	if len(r.Fields) > most {
		names = append(names, "…")
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// HasAny reports whether r has one of the keys, even if it is null.
func (r Record) HasAny(keys ...string) bool { return r.Find(keys...) != nil }

// Find returns the first field that has one of the keys, or nil.
func (r Record) Find(keys ...string) *Field {
	for i := range r.Fields {
		for _, key := range keys {
			if string(r.Fields[i].Folded) == key {
				return &r.Fields[i]
			}
		}
	}
	return nil
}

// List returns the array under key, or nil if there is none.
func (r Record) List(key string) Value {
	if v, ok := r.Get(key); ok && v[0] == '[' {
		return v
	}
	return nil
}

// EachField calls use with each field that is not null.
func (r Record) EachField(use func(Field) error) error {
	for _, f := range r.Fields {
		if f.IsNull() {
			continue
		}
		if err := use(f); err != nil {
			return err
		}
	}
	return nil
}

// keyAliases maps keys whose words were joined or parted ("sessionId", "Context Tokens") to those that readers match.
var keyAliases = map[string]string{
	"sessionid": "session_id", "inputlength": "input_length", "outputlength": "output_length", "textinput": "text_input",
	"hashids": "hash_ids", "chatid": "chat_id", "parentchatid": "parent_chat_id",
	"requesttokens": "request_tokens", "responsetokens": "response_tokens", "elapsedtime": "elapsed_time",
	"context_tokens": "contexttokens", "generated_tokens": "generatedtokens",
}

// Require returns the value under key, or an error if there is none.
func (r Record) Require(key string) (Value, error) {
	v, ok := r.Get(key)
	if !ok {
		return nil, fmt.Errorf("%s is missing (keys found: %s); give it for every request", key, r.KeyList())
	}
	return v, nil
}

// RequireTokens returns the count of tokens under key, which must be there.
func (r Record) RequireTokens(key string) (int32, error) {
	v, err := r.Require(key)
	if err != nil {
		return 0, err
	}
	return v.Tokens(key)
}

// HasValue reports whether r has the key, and it is not null.
func (r Record) HasValue(key string) bool {
	_, ok := r.Get(key)
	return ok
}

// First returns the field of the first of keys whose value is neither null nor empty, or the zero Field.
func (r Record) First(keys ...string) Field {
	for _, key := range keys {
		if f := r.Find(key); f != nil && !f.IsNull() && string(f.Value) != `""` {
			return *f
		}
	}
	return Field{}
}
