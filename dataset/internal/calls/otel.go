package calls

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// otelDecoder reads OpenTelemetry spans with the attributes of GenAI or OpenInference.
type otelDecoder struct {
	spanTrees
	events map[string]*loggedMessages // by trace id and span id
}

func newOTelDecoder() Decoder { return &otelDecoder{events: map[string]*loggedMessages{}} }

// otelEnvelopes are the keys that lead to spans in OTLP and in the exports of Tempo and Jaeger.
var otelEnvelopes = []string{
	"resourcespans", "resource_spans", "scopespans", "scope_spans", "instrumentationlibraryspans",
	"batches", "trace", "data", "result", "spans", "resourcelogs", "scopelogs", "logrecords",
}

func matchesOTel(r rows.Record) bool {
	inner := nested(r, "trace", "result")
	return r.HasAny("resourcespans", "resource_spans", "resourcelogs", "resourcemetrics") || inner.HasAny("resourcespans", "batches") ||
		firstItem(r, "batches").HasAny("scopespans", "instrumentationlibraryspans") || isSpan(firstItem(firstItem(r, "data"), "spans")) ||
		isSpan(firstItem(r, "spans")) || isSpan(firstItem(r, "data")) || isSpan(r) || isLogRecord(r)
}

func isSpan(r rows.Record) bool {
	_, id := spanIDs(r)
	return id != "" && r.HasAny("name", "operationname", "attributes") &&
		r.HasAny("starttimeunixnano", "start_time_unix_nano", "start_time", "starttime")
}

func spanIDs(r rows.Record) (traceID, id string) {
	if context := nested(r, "context"); context.HasAny("span_id", "spanid") {
		r = context
	}
	return spanID(r, "traceid", "trace_id", "context.trace_id"), spanID(r, "spanid", "span_id", "context.span_id")
}

// spanID returns an id in hex without leading zeros, since exporters write one id in several ways.
func spanID(r rows.Record, keys ...string) string {
	id := r.First(keys...).Plain()
	if strings.HasSuffix(id, "=") {
		if b, err := base64.StdEncoding.DecodeString(id); err == nil {
			id = hex.EncodeToString(b)
		}
	}
	return strings.TrimLeft(strings.TrimPrefix(strings.ToLower(id), "0x"), "0")
}

func (d *otelDecoder) Decode(r rows.Record, log *Log) error {
	traceID, id := spanIDs(r)
	if id == "" {
		if r.HasAny("attributes", "starttimeunixnano") && r.HasAny("name") {
			return errors.New("the span has no id; export the spans with their trace and span ids")
		}
		return eachNested(r, otelEnvelopes, func(r rows.Record) error { return d.Decode(r, log) })
	}
	key := traceID + "/" + id
	if !isSpan(r) {
		if r.HasAny("name") && !isLogRecord(r) {
			return fmt.Errorf("the span has no start time (keys found: %s); export the spans with their times", r.KeyList())
		}
		d.addEvent(key, r)
		return nil
	}
	a := readAttributes(r)
	s := &span{id: id, kind: a.kind(), parentID: cmp.Or(
		spanID(r, "parentspanid", "parent_span_id", "parent_id", "parentid"),
		spanID(nested(r, "parent", "parentspancontext"), "span_id", "spanid"),
		spanID(firstItem(r, "references"), "spanid"))}
	c := &s.call
	c.Session = a.text("gen_ai.conversation.id", "session.id", "langfuse.session.id", "traceloop.association.properties.session_id")
	if err := s.readTimes(r); err != nil {
		return err
	}
	if s.kind == modelSpan {
		status := r.First("status_code", "statuscode").Plain() + nested(r, "status").First("code", "status_code").Plain() +
			a.text("otel.status_code")
		c.Failed = status == "2" || strings.Contains(strings.ToUpper(status), "ERROR") || a.text("error") == "true" || a.text("error.type") != ""
		c.ID = a.text("gen_ai.response.id")
		c.Model = a.text("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")
		if err := a.readUsage(c); err != nil {
			return err
		}
		a.readMessages(c)
		err := eachNested(r, []string{"events", "span_events", "logs"}, func(event rows.Record) error {
			d.addEvent(key, event)
			return nil
		})
		if err != nil {
			return err
		}
	}
	d.add(traceID, s)
	return nil
}

func (s *span) readTimes(r rows.Record) (err error) {
	c := &s.call
	if c.Start, err = optionalTime(r, "starttimeunixnano", "start_time_unix_nano", "start_time", "starttime"); err != nil {
		return err
	}
	if duration, ok := r.Get("duration"); ok && r.Has("operationname") { // Jaeger
		micros, err := duration.Number("duration", "microseconds", rows.MaxMillis)
		c.End = c.Start.Add(time.Duration(micros) * time.Microsecond)
		return err
	}
	c.End, err = optionalTime(r, "endtimeunixnano", "end_time_unix_nano", "end_time", "endtime")
	return err
}
