package calls

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// These are the usual spellings of the keys of a request's line, the best first.
var (
	requestKeys  = []string{"request", "request_body", "requestbody", "req", "body", "input"}
	responseKeys = []string{"response", "response_body", "responsebody", "resp", "res", "output"}
	sessionKeys  = []string{"session_id", "conversation_id", "conversationid", "thread_id", "session"}
	startKeys    = []string{"start_time", "starttime", "started_at", "start", "request_time", "time", "timestamp", "@timestamp", "ts", "created_at"}
	endKeys      = []string{"end_time", "endtime", "ended_at", "end", "finished_at", "completed_at"}
	millisKeys   = []string{"latency_ms", "duration_ms", "elapsed_ms", "response_time_ms", "latencyms", "durationms"}
	secondsKeys  = []string{"latency_s", "duration_s", "elapsed_s", "latency_seconds", "duration_seconds"}
)

const notGeneration = "they do not ask a model for text"

// requestsDecoder reads a line for each request, with the two bodies, or with the messages beside the answer.
type requestsDecoder struct{}

func newRequestsDecoder() Decoder { return requestsDecoder{} }

func matchesRequests(r rows.Record) bool {
	if request := body(field(r, requestKeys...)); request != nil {
		isCall := r.HasAny(responseKeys...) || r.HasAny("request") && r.HasAny(startKeys...)
		return isCall && slices.ContainsFunc([]string{"messages", "input", "prompt", "model"}, func(key string) bool { return request.Member(key) != nil })
	}
	// Messages that end with their answer are a conversation, and those with a length to ask for are a turn of a trace.
	messages := r.List("messages").Items()
	if len(messages) == 0 || r.HasAny("output_length", "delay") || body(field(r, "response", "usage")) == nil && !r.HasValue("choices") {
		return false
	}
	role := messages[len(messages)-1].Member("role")
	return role != nil && role.Plain() != "assistant"
}

func (requestsDecoder) Decode(r rows.Record, log *Log) error {
	c := calllog.Call{ID: field(r, "request_id").Plain(), Session: field(r, sessionKeys...).Plain()}
	if err := log.readTimes(r, &c); err != nil {
		return err
	}
	request, response := body(field(r, requestKeys...)), field(r, responseKeys...)
	status, _ := strconv.Atoi(cmp.Or(field(r, "status_code", "status").Plain(), response.Member("status_code").Plain(), response.Member("status").Plain()))
	switch {
	case request == nil && r.HasValue("messages"):
		request = rows.Value(rows.Object(r.Fields))
	case request == nil:
		log.Skip(c, "they have no request")
		return nil
	}
	switch {
	case body(response) != nil:
		response = body(response)
	case r.HasValue("choices"):
		response = rows.Value(rows.Object(r.Fields))
	case strings.HasPrefix(response.Plain(), "data:") || strings.HasPrefix(response.Plain(), "event:"):
		readStreamUsage(response.Plain(), &c)
		response = nil
	}
	if kind := response.Member("object").Plain(); kind == "list" {
		log.Skip(c, notGeneration)
		return nil
	}
	readBodies(&c, request, response)
	c.SetUsage(embedded(field(r, "usage")))
	if err := readCounts(r, &c); err != nil {
		return err
	}
	failure := field(r, "error").Plain()
	c.Failed = c.Failed || status >= 400 || failure != "" && failure != "false" ||
		slices.Contains([]string{"error", "failed", "failure"}, field(r, "status").Plain())
	if c.Session != "" {
		log.Add(c)
		return nil
	}
	c.Session = field(r, "trace_id").Plain()
	log.AddTraced(c)
	return nil
}

func (requestsDecoder) Finish(*Log) ([]string, error) { return nil, nil }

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

// field returns the value of the first of keys that r has, or nil.
func field(r rows.Record, keys ...string) rows.Value {
	for _, key := range keys {
		if v, ok := r.Get(key); ok {
			return v
		}
	}
	return nil
}

// embedded returns the object or list that the string v holds, or else v.
func embedded(v rows.Value) rows.Value {
	if len(v) > 1 && v.IsString() && (v[1] == '{' || v[1] == '[') {
		if inner := rows.ParseJSON(v.Plain()); inner != nil {
			return inner
		}
	}
	return v
}

// body returns the object that v is, or that it has under "body" beside its headers. It returns nil for any other value.
func body(v rows.Value) rows.Value {
	if v = embedded(v); len(v) == 0 || v[0] != '{' {
		return nil
	}
	if inner := body(v.Member("body")); inner != nil {
		return inner
	}
	return v
}

// readBodies takes what it can from the two bodies. Logs often leave one empty, and then the counts must do.
func readBodies(c *calllog.Call, request, response rows.Value) {
	parser := calllog.Parser{KeepText: true}
	_ = parser.Request(c, request)
	if _ = parser.Reply(c, response); c.Reply != nil {
		if c.Reply.Role = "assistant"; response.IsString() { // A bare text was hashed as a user's.
			c.Reply = new(parser.Streamed(response.Plain(), ""))
		}
	}
}

func readCounts(r rows.Record, c *calllog.Call) error {
	for _, count := range []struct {
		into *int
		keys []string
	}{{&c.PromptTokens, []string{"prompt_tokens", "input_tokens"}}, {&c.OutputTokens, []string{"completion_tokens", "output_tokens"}}} {
		if v := field(r, count.keys...); v != nil {
			tokens, err := v.Tokens(count.keys[0])
			if err != nil {
				return err
			}
			*count.into = cmp.Or(int(tokens), *count.into)
		}
	}
	return nil
}

func (l *Log) readTimes(r rows.Record, c *calllog.Call) (err error) {
	if v := field(r, startKeys...); v != nil {
		if c.Start, err = l.time(v, "the request's time"); err != nil {
			return err
		}
	}
	var took time.Duration
	switch end, millis, seconds := field(r, endKeys...), field(r, millisKeys...), field(r, secondsKeys...); {
	case end != nil:
		c.End, err = l.time(end, "the request's end")
		return err
	case c.Start.IsZero() || millis == nil && seconds == nil:
		return nil
	case millis != nil:
		took, err = millis.Duration("the request's duration")
	default:
		took, err = seconds.Seconds("the request's duration")
	}
	c.End = c.Start.Add(took)
	return err
}

// time is Time, unless the user has given the unit of numbers.
func (l *Log) time(v rows.Value, what string) (time.Time, error) {
	stamp, isDate, err := v.Timestamp(what)
	switch {
	case err != nil:
		return time.Time{}, err
	case !isDate && l.TimeUnit.Length > 0:
		return time.Unix(0, int64(stamp.In(l.TimeUnit))), nil
	}
	t, err := Time(v, what)
	if err != nil {
		err = fmt.Errorf("%w, or give --time-unit", err)
	}
	return t, err
}
