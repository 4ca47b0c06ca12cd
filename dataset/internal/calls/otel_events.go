package calls

import (
	"cmp"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// loggedMessages holds the messages of a span that came as its events, or as log records beside it.
type loggedMessages struct {
	last  *heldMessage
	reply *calllog.Message
	seen  []string // the time and hash of each message
}

// prompt returns the messages once, though several files may have held them.
func (l *loggedMessages) prompt() []calllog.Message {
	all := l.last.prompt()
	for n := 1; n <= len(l.seen)/2; n++ {
		if len(l.seen)%n == 0 && slices.Equal(l.seen[n:], l.seen[:len(l.seen)-n]) {
			return all[:n]
		}
	}
	return all
}

func isLogRecord(r rows.Record) bool { return r.Has("body", "severity_number", "span_id") }

// addEvent takes the messages of an event, if it has any.
func (d *otelDecoder) addEvent(spanKey string, r rows.Record) {
	a := readAttributes(r)
	name := cmp.Or(r.First("eventname", "event_name", "name").Plain(), a.text("event.name", "event"))
	name, ok := strings.CutPrefix(name, "gen_ai.")
	if !ok {
		return
	}
	if d.events[spanKey] == nil {
		d.events[spanKey] = &loggedMessages{}
	}
	logged := d.events[spanKey]
	body := r.First("body").Value
	if body.Member("kvlistValue") != nil || body.Member("stringValue") != nil {
		body = plainValue(body)
	}
	a.add("", rows.Embedded(body))
	switch role, isMessage := strings.CutSuffix(name, ".message"); {
	case isMessage:
		at := r.First("timeunixnano", "observedtimeunixnano", "timestamp", "observed_timestamp").Plain()
		for _, m := range eventMessages(role, a) {
			logged.last, logged.seen = d.hold(logged.last, m), append(logged.seen, at+m.Hash)
		}
	case name == "choice":
		if reply := eventMessages("assistant", a); len(reply) > 0 && hasText(reply[0]) {
			logged.reply = cmp.Or(logged.reply, &reply[0])
		}
	case logged.last == nil:
		var c calllog.Call
		a.readMessages(&c)
		logged.last, logged.reply = d.hold(nil, c.Prompt...), c.Reply
	}
}

// eventMessages reads the message of an event such as gen_ai.user.message.
func eventMessages(role string, a attributes) []calllog.Message {
	var m attributeTree
	m.set(".role", rows.Quote(role))
	if content := a.first("content", "message.content", "message"); content != nil {
		m.set(".content", content)
	}
	if calls := a.first("tool_calls", "message.tool_calls"); calls != nil {
		m.set(".tool_calls", calls)
	}
	messages, _ := calllog.Parser{KeepText: true}.Messages(m.json("")) // It is valid JSON.
	return messages
}

// Finish implements Decoder.
func (d *otelDecoder) Finish(log *Log) ([]string, error) {
	d.joinEvents()
	return d.spanTrees.Finish(log)
}

// joinEvents gives spans the messages that were logged apart from them.
func (d *otelDecoder) joinEvents() {
	for _, t := range d.traces {
		for _, s := range t.spans {
			if logged := d.events[t.id+"/"+s.id]; logged != nil && s.last == nil && slices.ContainsFunc(logged.prompt(), hasText) {
				s.last, s.call.Reply = d.hold(nil, logged.prompt()...), logged.reply
			}
		}
	}
}
