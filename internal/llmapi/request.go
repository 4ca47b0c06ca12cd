package llmapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/words"
)

// Dialect is which optional fields a server is sent.
type Dialect struct {
	LimitField                          string
	StreamOptions, IgnoreEOS, MinTokens bool
	CacheControl                        bool // ask for prompt caching
	ListPrompt                          bool // the prompt is a list of one text
	DefaultLimit                        int  // for a request without one, if the API needs one
}

// DefaultDialect is what an unknown server is sent, given the extra fields of every request.
func (a *API) DefaultDialect(extra Fields) Dialect {
	names, d := a.LimitFields, a.dialect
	// If the user names a limit field, they know which the server takes.
	d.LimitField = names[max(0, slices.IndexFunc(names, func(name string) bool { return extra.HasAny(name) }))]
	return d
}

// Options is what one request asks for, apart from its messages.
type Options struct {
	Model  string
	Stream bool
	Output int
	Force  bool // make the reply as long as output, where the dialect and the other fields allow
	Extra  Fields
}

var jsonTrue = json.RawMessage("true")

// BodyFields returns all the fields of a request but its messages. Each of these overrides the one before:
// the generated fields, the common extra fields, the output length, and the request's own extra fields.
func (a *API) BodyFields(d Dialect, common Fields, o Options) Fields {
	f := append(make(Fields, 0, 8), field{"model", quote(o.Model)})
	f.Set("stream", strconv.AppendBool(nil, o.Stream))
	f.setAll(common)
	limits := a.LimitFields
	ownLimit := o.Extra.HasAny(limits...)
	if ownLimit || o.Output > 0 {
		f.Remove(limits...)
	}
	f.setAll(o.Extra)
	if o.Output > 0 && !ownLimit {
		output := strconv.AppendInt(nil, int64(o.Output), 10)
		f.Set(d.LimitField, output)
		if o.Force && CanForce(f) {
			if d.IgnoreEOS {
				f.Set("ignore_eos", jsonTrue)
			}
			if d.MinTokens {
				f.Set("min_tokens", output)
			}
		}
	}
	if d.DefaultLimit > 0 && !Present(f.Get(d.LimitField)) {
		f.Set(d.LimitField, strconv.AppendInt(nil, int64(d.DefaultLimit), 10))
	}
	if d.StreamOptions && Present(f.Get("stream")) && !f.HasAny("stream_options") {
		f.Set("stream_options", json.RawMessage(`{"include_usage":true}`))
	}
	return f
}

// CanForce is false if the user set when a reply may stop, or if a forced length would break a tool call.
func CanForce(f Fields) bool {
	return !f.HasAny("ignore_eos", "min_tokens") && !Present(f.Get("tools"))
}

// ParseExtra reads an object of extra body fields, and translates them from chat completions to a.
func (a *API) ParseExtra(object json.RawMessage) (Fields, error) {
	f, err := parseFields(object)
	if err != nil {
		return nil, err
	}
	if name := a.historyField; f.HasAny(name) {
		return nil, fmt.Errorf("the extra field %q would replace the conversation: remove it", name)
	}
	err = a.translateFields(&f)
	return f, err
}

// OutputLimit returns the most tokens that f allows a reply, or 0.
func (a *API) OutputLimit(f Fields) int { return apijson.LimitAmong(a.LimitFields, f.Get) }

// Without returns d less the optional fields that a message names.
func (d Dialect) Without(message string) Dialect {
	d.IgnoreEOS = d.IgnoreEOS && !strings.Contains(message, "ignore_eos")
	d.MinTokens = d.MinTokens && !strings.Contains(message, "min_tokens")
	d.StreamOptions = d.StreamOptions && !strings.Contains(message, "stream_options") && !strings.Contains(message, "include_usage")
	d.CacheControl = d.CacheControl && !strings.Contains(message, "cache_control")
	d.ListPrompt = d.ListPrompt && !strings.Contains(message, "prompt")
	return d
}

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

// HasAny reports whether one of the named fields is there, even as null.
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
