package dataset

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

// value is one valid JSON value with no space around it.
type value []byte

func (v value) isNull() bool   { return v[0] == 'n' }
func (v value) isString() bool { return v[0] == '"' }
func (v value) isNumber() bool { return v[0] == '-' || '0' <= v[0] && v[0] <= '9' }

// String returns v for an error message, cut short if it is long.
func (v value) String() string {
	const most = 40
	if len(v) <= most {
		return string(v)
	}
	return string(bytes.ToValidUTF8(v[:most], nil)) + "…"
}

// children yields the elements of an array, or the keys and values of an object by turns.
func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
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
func valueEnd(v value, i int) int {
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

// appendFields appends the members of the object v to fields. It refuses a name that is then there twice.
func (v value) appendFields(fields []field, what string) ([]field, error) {
	if v[0] != '{' {
		return nil, fmt.Errorf("%s is %v; write a JSON object, in { }", what, v)
	}
	var key value
	for child := range v.children() {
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
		fields, key = append(fields, newField(name, child)), nil
	}
	if name, found := repeatedName(fields); found {
		return nil, fmt.Errorf("the key %q appears twice; keep one", name)
	}
	return fields, nil
}

func repeatedName(fields []field) (name []byte, found bool) {
	const few = 16 // up to here, comparing all pairs beats a map
	if len(fields) <= few {
		for i, f := range fields {
			if slices.ContainsFunc(fields[:i], func(g field) bool { return bytes.Equal(f.folded, g.folded) }) {
				return f.name, true
			}
		}
		return nil, false
	}
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[f.key()] {
			return f.name, true
		}
		seen[f.key()] = true
	}
	return nil, false
}

// eachField calls use with the key and value of each member of the object v that is not null.
func (v value) eachField(what string, use func(name string, v value) error) error {
	fields, err := v.appendFields(nil, what)
	if err != nil {
		return err
	}
	for _, f := range fields {
		if f.isNull() {
			continue
		}
		if err := use(f.key(), f.value); err != nil {
			return err
		}
	}
	return nil
}

// list reads each element of the array v. The result is not nil, even if it is empty.
func list[T any](v value, what string, read func(value) (T, error)) ([]T, error) {
	if v[0] != '[' {
		return nil, fmt.Errorf("%s is %v; write a list, in [ ]", what, v)
	}
	n := 0
	for range v.children() {
		n++
	}
	if n > maxItems {
		return nil, fmt.Errorf("%s has %d items, and the limit is %d; split it", what, n, maxItems)
	}
	items := make([]T, 0, n)
	for child := range v.children() {
		item, err := read(child)
		if err != nil {
			return nil, child.blame(err)
		}
		items = append(items, item)
	}
	return items, nil
}

// object returns fields as a compact JSON object, or nil if there are none.
func object(fields []field) json.RawMessage {
	if len(fields) == 0 {
		return nil
	}
	var b bytes.Buffer
	separator := byte('{')
	for _, f := range fields {
		b.WriteByte(separator)
		name, _ := json.Marshal(string(f.name)) // a string always encodes
		b.Write(name)
		b.WriteByte(':')
		_ = json.Compact(&b, f.value) // a value is valid
		separator = ','
	}
	b.WriteByte('}')
	return b.Bytes()
}
