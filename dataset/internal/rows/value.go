package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
)

// JSON decoders hide what a file must be checked for: they let the last of two equal keys win,
// and swap broken text for U+FFFD. So encoding/json only checks the syntax, and this file
// splits the valid text into values, without allocating.

// Value is one valid JSON value with no space around it.
type Value []byte

func (v Value) IsNull() bool   { return v[0] == 'n' }
func (v Value) IsString() bool { return v[0] == '"' }
func (v Value) IsNumber() bool { return v[0] == '-' || '0' <= v[0] && v[0] <= '9' }

// String returns v for an error message, cut short if it is long.
func (v Value) String() string {
	const most = 40
	if len(v) <= most {
		return string(v)
	}
	return string(bytes.ToValidUTF8(v[:most], nil)) + "…"
}

// Children yields the elements of an array, or the keys and values of an object alternately.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := 1; i < len(v)-1; {
			if isSeparator(v[i]) {
				i++
				continue
			}
			end := valueEnd(v, i)
			if !yield(v[i:end]) {
				return
			}
			i = end
		}
	}
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// valueEnd returns the index just past the value that starts at v[i], inside a container.
func valueEnd(v Value, i int) int {
	switch v[i] {
	case '"':
		for i++; v[i] != '"'; i++ {
			if v[i] == '\\' {
				i++
			}
		}
		return i + 1
	case '{', '[':
		for i++; v[i] != '}' && v[i] != ']'; {
			if isSeparator(v[i]) {
				i++
			} else {
				i = valueEnd(v, i)
			}
		}
		return i + 1
	}
	for !isSeparator(v[i]) && v[i] != '}' && v[i] != ']' {
		i++
	}
	return i
}

// AppendFields appends the members of the object v to fields. It refuses a name that is then there twice.
func (v Value) AppendFields(fields []Field, what string) ([]Field, error) {
	if v[0] != '{' {
		return nil, fmt.Errorf("%s is %v; write a JSON object, in { }", what, v)
	}
	var key Value
	for child := range v.Children() {
		if key == nil {
			key = child
			continue
		}
		name, err := key.bytes("a key")
		if err != nil {
			return nil, err
		}
		if len(fields) == maxKeys {
			return nil, fmt.Errorf("%s has more than %d keys; remove some", what, maxKeys)
		}
		fields, key = append(fields, NewField(name, child)), nil
	}
	if name, found := RepeatedName(fields); found {
		return nil, fmt.Errorf("the key %q appears twice; keep one", name)
	}
	return fields, nil
}

// RepeatedName returns the name of the first field that has the key of an earlier one.
func RepeatedName(fields []Field) (name []byte, found bool) {
	const few = 16 // up to here, comparing all pairs beats a map
	if len(fields) <= few {
		for i, f := range fields {
			if slices.ContainsFunc(fields[:i], func(g Field) bool { return bytes.Equal(f.Folded, g.Folded) }) {
				return f.Name, true
			}
		}
		return nil, false
	}
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[f.Key()] {
			return f.Name, true
		}
		seen[f.Key()] = true
	}
	return nil, false
}

// List reads each element of the array v. The result is not nil, even if it is empty.
func List[T any](v Value, what string, read func(Value) (T, error)) ([]T, error) {
	if v[0] != '[' {
		return nil, fmt.Errorf("%s is %v; write a list, in [ ]", what, v)
	}
	n := 0
	for range v.Children() {
		n++
	}
	if n > MaxItems {
		return nil, fmt.Errorf("%s has %d items, and the limit is %d; split it", what, n, MaxItems)
	}
	items := make([]T, 0, n)
	for child := range v.Children() {
		item, err := read(child)
		if err != nil {
			return nil, child.Locate(err)
		}
		items = append(items, item)
	}
	return items, nil
}

// Object returns fields as a compact JSON object, or nil if there are none.
func Object(fields []Field) json.RawMessage {
	if len(fields) == 0 {
		return nil
	}
	var b bytes.Buffer
	separator := byte('{')
	for _, f := range fields {
		b.WriteByte(separator)
		name, _ := json.Marshal(string(f.Name)) // a string always encodes
		b.Write(name)
		b.WriteByte(':')
		_ = json.Compact(&b, f.Value) // a value is valid
		separator = ','
	}
	b.WriteByte('}')
	return b.Bytes()
}

// Elements returns the elements of the array v.
func (v Value) Elements(what string) ([]Value, error) {
	return List(v, what, func(v Value) (Value, error) { return v, nil })
}

// Members returns the fields of v, or none if v is not an object with valid, distinct keys.
func (v Value) Members() []Field {
	if len(v) == 0 || v[0] != '{' {
		return nil
	}
	fields, _ := v.AppendFields(nil, "")
	return fields
}

// EachField calls use with each member of the object v that is not null.
func (v Value) EachField(what string, use func(Field) error) error {
	fields, err := v.AppendFields(nil, what)
	if err != nil {
		return err
	}
	return Record{Fields: fields}.EachField(use)
}

// Member returns the value of a key of v, or nil if v is no object or has none.
func (v Value) Member(name string) Value {
	for _, f := range v.Members() {
		if string(f.Name) == name && !f.IsNull() {
			return f.Value
		}
	}
	return nil
}

// Items returns the elements of a list, any other value alone, and nothing for nil.
func (v Value) Items() []Value {
	switch {
	case len(v) == 0:
		return nil
	case v[0] == '[':
		var items []Value
		for item := range v.Children() {
			if items = append(items, item); len(items) > MaxItems {
				break // no reader takes so many
			}
		}
		return items
	}
	return []Value{v}
}

// Plain returns the text of a string, and any other value as it is written.
func (v Value) Plain() string {
	if len(v) > 0 && v.IsString() {
		if text, err := v.Text(""); err == nil {
			return text
		}
	}
	return string(v)
}

// Quote returns text as a JSON string.
func Quote(text string) Value {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSpace(b.Bytes())
}

// Array returns JSON values as a JSON array.
func Array(items [][]byte) Value { return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))) }

// ParseJSON returns the JSON value that text holds, or nil.
func ParseJSON(text string) Value {
	if v := bytes.TrimSpace([]byte(text)); json.Valid(v) {
		return v
	}
	return nil
}

// Embedded returns the object or list that the string v holds, as a warehouse's JSON column does, or else v.
func Embedded(v Value) Value {
	if len(v) > 2 && v.IsString() && (v[1] == '{' || v[1] == '[') {
		if inner := ParseJSON(v.Plain()); inner != nil {
			return inner
		}
	}
	return v
}
