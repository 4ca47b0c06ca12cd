package llmapi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/internal/llmapi/apijson"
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
