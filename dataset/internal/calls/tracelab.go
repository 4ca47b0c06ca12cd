package calls

import (
	"cmp"
	"encoding/json"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// traceLabDecoder reads TraceLab's rounds, each of which is a coding agent's call with the times of its events.
type traceLabDecoder struct{}

func newTraceLabDecoder() Decoder { return traceLabDecoder{} }

func matchesTraceLab(r rows.Record) bool { return r.Has("round_index", "input_tokens_total") }

func (traceLabDecoder) Decode(r rows.Record, log *Log) error {
	c := calllog.Call{Model: textAt(r, "model")}
	session, err := r.Require("session_id")
	if err != nil {
		return err
	}
	c.Session = session.Plain()
	if id := textAt(r, "round_id"); id != "" {
		c.ID = c.Session + " " + id
	}
	for _, count := range []struct {
		key  string
		into *int
	}{{"input_tokens_total", &c.PromptTokens}, {"output_tokens", &c.OutputTokens}} {
		n, err := r.RequireTokens(count.key)
		if err != nil {
			return err
		}
		*count.into = int(n)
	}
	if v, ok := r.Get("prefix_tokens"); ok {
		n, err := v.Tokens("prefix_tokens")
		if err != nil {
			return err
		}
		c.CachedTokens = new(int(n))
	}
	if r.HasValue("timing_events") {
		if c.Start, c.End, err = traceLabTimes(r); err != nil {
			return err
		}
	}
	log.Add(c)
	return nil
}

// traceLabTimes returns the time of a round's last input before the model's first output, and that of its last output.
func traceLabTimes(r rows.Record) (start, end time.Time, err error) {
	var events []struct {
		Type      string `json:"event_type"`
		Timestamp json.RawMessage
	}
	if err := unmarshalAt(r, "timing_events", &events); err != nil {
		return start, end, err
	}
	var first, counted time.Time
	for _, e := range events {
		if e.Timestamp == nil || rows.Value(e.Timestamp).IsNull() {
			continue
		}
		at, err := Time(rows.Value(e.Timestamp), "timestamp")
		switch {
		case err != nil:
			return start, end, err
		case e.Type == "usage_report": // It may have waited for the tools.
			counted = at
		case e.Type != "user_message" && e.Type != "tool_result":
			first, end = cmp.Or(first, at), laterTime(end, at)
		case first.IsZero():
			start = laterTime(start, at)
		}
	}
	return cmp.Or(start, first, counted), laterTime(start, cmp.Or(end, counted)), nil
}

func (traceLabDecoder) Finish(*Log) ([]string, error) { return nil, nil }
