package dataset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/dataset/internal/calls"
	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// This file reads a table that has a request's two bodies in each row, or its messages beside the answer.
// The sessions, times and counts come from its columns, as in any table.

// These are the usual names of the two bodies, the best first.
var (
	requestBodyKeys  = []string{"request", "request_body", "requestbody", "req", "body", "input"}
	responseBodyKeys = []string{"response", "response_body", "responsebody", "resp", "res", "output"}
)

func matchesRequests(r rows.Record) bool {
	if request := body(r.First(requestBodyKeys...).Value); request != nil {
		isCall := r.HasAny(responseBodyKeys...) || r.HasAny("request") && hasTime(r)
		return isCall && slices.ContainsFunc([]string{"messages", "input", "prompt", "model"}, func(key string) bool { return request.Member(key) != nil })
	}
	// Messages that end with their answer are a conversation, and those with a length to ask for are a turn of a trace.
	messages := r.List("messages").Items()
	if len(messages) == 0 || r.HasAny("output_length", "delay") || body(r.First("response", "usage").Value) == nil && !r.HasValue("choices") {
		return false
	}
	role := messages[len(messages)-1].Member("role")
	return role != nil && role.Plain() != "assistant"
}

func hasTime(r rows.Record) bool {
	c, _ := columnPaths{}.find(r)
	return c.has(timeColumn)
}

func newRequestsReader(t *table, o Options) reader {
	r := newTableReader(t, o).(*tableReader)
	r.readBodies()
	return r
}

// readBodies makes t take each row's prompt from its request, and from no other column.
func (t *tableReader) readBodies() {
	t.paths[roleColumn], t.paths[textColumn], t.paths[messagesColumn] = "", "", ""
	t.rows = newLogReader(t.table, t.options, bodyRows{requestRows{t}})
}

// bodyRows decodes a call from each row.
type bodyRows struct{ requestRows }

func (t bodyRows) Decode(r rows.Record, log *calls.Log) (err error) {
	get := func(keys ...string) rows.Value {
		f := r.First(keys...)
		t.used[f.Key()] = true
		return f.Value
	}
	c := calllog.Call{ID: get("request_id").Plain()}
	if c.Session, err = t.session(); err != nil {
		return err
	}
	request, response := body(get(requestBodyKeys...)), get(responseBodyKeys...)
	status, _ := strconv.Atoi(cmp.Or(get("status_code", "status").Plain(), response.Member("status_code").Plain(), response.Member("status").Plain()))
	switch {
	case request != nil:
	case get("messages") != nil:
		request = rows.Value(rows.Object(r.Fields))
		t.used["tools"], t.used["system"] = true, true
	default:
		log.Skip(c, "they have no request")
		return nil
	}
	switch {
	case body(response) != nil:
		response = body(response)
	case get("choices") != nil:
		response = rows.Value(rows.Object(r.Fields))
	case strings.HasPrefix(response.Plain(), "data:") || strings.HasPrefix(response.Plain(), "event:"):
		readStreamUsage(response.Plain(), &c)
		response = nil
	}
	if response.Member("object").Plain() == "list" {
		log.Skip(c, calls.NotGeneration)
		return nil
	}
	calls.ReadBodies(&c, request, response)
	c.SetUsage(rows.Embedded(get("usage")))
	failure := get("error").Plain()
	c.Failed = c.Failed || status >= 400 || failure != "" && failure != "false" ||
		slices.Contains([]string{"error", "failed", "failure"}, get("status").Plain())
	if !c.Failed {
		if err := cmp.Or(t.readTimes(r, &c), t.readCounts(r, &c)); err != nil {
			return err
		}
	}
	if c.Session == "" {
		c.Session, c.Traced = get("trace_id").Plain(), true
	}
	log.Add(c)
	return nil
}

// readStreamUsage takes the counts from a reply that was logged as its events.
func readStreamUsage(events string, c *calllog.Call) {
	for line := range strings.Lines(events) {
		if data, ok := strings.CutPrefix(line, "data:"); ok && strings.Contains(data, `"usage"`) {
			event := rows.ParseJSON(data)
			for _, holder := range []rows.Value{event, event.Member("message"), event.Member("response")} {
				c.SetUsage(holder.Member("usage"))
			}
		}
	}
}

// body returns the object that v is, or that it has under "body" beside its headers. It returns nil for any other value.
func body(v rows.Value) rows.Value {
	if v = rows.Embedded(v); len(v) == 0 || v[0] != '{' {
		return nil
	}
	if inner := body(v.Member("body")); inner != nil {
		return inner
	}
	return v
}
