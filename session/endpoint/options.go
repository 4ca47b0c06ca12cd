package endpoint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// dialect is which optional fields a server is sent.
type dialect struct {
	limitField                          string
	streamOptions, ignoreEOS, minTokens bool
	cacheControl                        bool // ask for prompt caching
	listPrompt                          bool // the prompt is a list of one text
	defaultLimit                        int  // for a request without one, if the API needs one
}

// firstDialect is what is sent to a server that nothing is known about.
func (c *Client) firstDialect() dialect {
	names, d := c.api.traits().limitFields, c.api.traits().dialect
	// If the user names a limit field, they know which the server takes.
	d.limitField = names[max(0, slices.IndexFunc(names, func(name string) bool { return c.extra.hasAny(name) }))]
	return d
}

// options is what one request asks for, apart from its messages.
type options struct {
	model  string
	stream bool
	output int
	force  bool // make the reply as long as output, where the dialect and the other fields allow
	extra  fields
}

var jsonTrue = json.RawMessage("true")

// bodyFields merges the sources of fields. Later wins: generated fields, the Client's extra
// fields, the output length, the request's extra fields.
func (c *Client) bodyFields(d dialect, o options) fields {
	f := append(make(fields, 0, 8), field{"model", quote(o.model)})
	f.set("stream", strconv.AppendBool(nil, o.stream))
	f.setAll(c.extra)
	limits := c.api.traits().limitFields
	ownLimit := o.extra.hasAny(limits...)
	if ownLimit || o.output > 0 {
		f.remove(limits...)
	}
	f.setAll(o.extra)
	if o.output > 0 && !ownLimit {
		output := strconv.AppendInt(nil, int64(o.output), 10)
		f.set(d.limitField, output)
		if o.force && canForce(f) {
			if d.ignoreEOS {
				f.set("ignore_eos", jsonTrue)
			}
			if d.minTokens {
				f.set("min_tokens", output)
			}
		}
	}
	if d.defaultLimit > 0 && !present(f.get(d.limitField)) {
		f.set(d.limitField, strconv.AppendInt(nil, int64(d.defaultLimit), 10))
	}
	if d.streamOptions && present(f.get("stream")) && !f.hasAny("stream_options") {
		f.set("stream_options", json.RawMessage(`{"include_usage":true}`))
	}
	return f
}

// canForce is false if the user has their own say on stopping, or if a forced length would break a tool call.
func canForce(f fields) bool {
	return !f.hasAny("ignore_eos", "min_tokens") && !present(f.get("tools"))
}

// limitIn returns the most tokens that f allows a reply, or nil.
func (c *Client) limitIn(f fields) (limit *int) {
	for _, name := range c.api.traits().limitFields {
		if n, err := strconv.Atoi(string(f.get(name))); err == nil && n > 0 {
			limit = &n
		}
	}
	return limit
}

func (c *Client) parseExtra(object json.RawMessage) (fields, error) {
	f, err := parseFields(object)
	if err != nil {
		return nil, err
	}
	if name := c.api.traits().historyField; f.hasAny(name) {
		return nil, fmt.Errorf("the extra field %q would replace the conversation: remove it", name)
	}
	err = c.api.adapt(&f)
	return f, err
}
