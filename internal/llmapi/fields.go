package llmapi

import (
	"errors"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// Fields are the members of a JSON object, in order and each name once.
type Fields []field

type field struct {
	name  string
	value json.RawMessage
}

func parseFields(object json.RawMessage) (Fields, error) {
	if len(object) == 0 {
		return nil, nil
	}
	var members map[string]json.RawMessage
	if !json.Valid(object) || json.Unmarshal(object, &members) != nil {
		return nil, errors.New(`extra fields must be one JSON object, such as {"temperature": 0}`)
	}
	f := make(Fields, 0, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		f = append(f, field{name, members[name]})
	}
	return f, nil
}

// Get returns nil if there is no such field.
func (f Fields) Get(name string) json.RawMessage {
	for _, member := range f {
		if member.name == name {
			return member.value
		}
	}
	return nil
}

func (f Fields) HasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Get(name) != nil })
}

func (f *Fields) Remove(names ...string) {
	*f = slices.DeleteFunc(*f, func(member field) bool { return slices.Contains(names, member.name) })
}

func (f *Fields) Set(name string, value json.RawMessage) {
	f.Remove(name)
	*f = append(*f, field{name, value})
}

// rename moves a field to a new name, unless that is taken.
func (f *Fields) rename(from, to string) {
	if value := f.Get(from); value != nil && !f.HasAny(to) {
		f.Set(to, value)
	}
	f.Remove(from)
}

func (f *Fields) setAll(later Fields) {
	for _, member := range later {
		f.Set(member.name, member.value)
	}
}

// appendTo appends each field after a comma.
func (f Fields) appendTo(dst []byte) []byte {
	for _, member := range f {
		dst = append(AppendEscaped(append(dst, `,"`...), member.name), `":`...)
		dst = append(dst, member.value...)
	}
	return dst
}

// appendContent appends parts, joined by spaces, as one JSON string.
func appendContent(dst []byte, parts []dataset.Part, maker words.Maker) []byte {
	return append(appendParts(append(dst, '"'), parts, maker), '"')
}

// appendParts appends parts, joined by spaces, as the inside of a JSON string.
func appendParts(dst []byte, parts []dataset.Part, maker words.Maker) []byte {
	start := len(dst)
	for _, part := range parts {
		if part.Text == "" && part.Tokens <= 0 {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if part.Text != "" {
			dst = AppendEscaped(dst, part.Text)
		} else {
			// Grow once, with room for the body's close: word by word it leaves several times the garbage.
			const wordBytes, closeBytes = 7, 256
			dst = maker.Append(slices.Grow(dst, part.Tokens*wordBytes+closeBytes), part.Key, part.Tokens)
		}
	}
	return dst
}

// AppendEscaped appends text as the inside of a JSON string.
func AppendEscaped(dst []byte, text string) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted, _ := json.MarshalWithOption(text, json.DisableHTMLEscape()) // a string always encodes
			return append(dst, quoted[1:len(quoted)-1]...)
		}
	}
	return append(dst, text...)
}

func quote(text string) json.RawMessage {
	return append(AppendEscaped(append(make([]byte, 0, len(text)+2), '"'), text), '"')
}

// Unquote returns the text of a JSON string, or any other value as it is written.
func Unquote(value json.RawMessage) string {
	var text string
	if Present(value) && json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Present reports whether value is there and not null, false or an empty string.
func Present(value json.RawMessage) bool {
	switch string(value) {
	case "", "null", "false", `""`, "{}":
		return false
	}
	return true
}
