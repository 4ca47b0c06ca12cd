package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/calls"
	"example.com/parley/dataset/internal/rows"
)

// logFormats returns a format for each kind of log that package calls decodes.
func logFormats() (list []format) {
	for _, f := range calls.Formats {
		list = append(list, format{f.Name, f.About, f.Matches, func(t *table, o Options) reader { return newLogReader(t, o, f.New()) }})
	}
	return list
}

// logReader reads a log of requests, and infers its sessions after the last.
type logReader struct {
	table   *table
	options Options
	decoder calls.Decoder
	log     calls.Log
}

func newLogReader(t *table, o Options, d calls.Decoder) reader {
	return &logReader{table: t, options: o, decoder: d}
}

func readsLog(r reader) bool {
	if t, isTable := r.(*tableReader); isTable {
		r = t.rows
	}
	_, isLog := r.(*logReader)
	return isLog
}

func (l *logReader) read(r rows.Record) error {
	err := l.decoder.Decode(r, &l.log)
	l.table.pending = l.log.Bytes()
	return err
}

func (l *logReader) finish() ([]string, error) {
	notes, err := l.decoder.Finish(&l.log)
	if err != nil {
		return nil, err
	}
	traffic := l.log.Traffic()
	if notes = append(notes, traffic.Notes...); len(traffic.Sessions) == 0 {
		return nil, errors.New(strings.Join(slices.Concat([]string{"the log has no call to replay"}, notes,
			[]string{"give one in which a model answered"}), "; "))
	}
	t := l.table
	t.skipped.Rows += traffic.Skipped
	t.logged = &Logged{Input: traffic.Prompt, Output: traffic.Output}
	texts := loggedTexts{chat: newChatBuilder(t, l.options), messages: map[*byte]Message{}, tools: map[*byte]string{}}
	timed, children := map[*calls.Session]timedSession{}, map[*calls.Session][]timedSession{}
	for _, s := range traffic.Sessions {
		timed[s] = t.addLogged(s, texts)
		children[s.Parent] = append(children[s.Parent], timed[s])
	}
	for _, s := range traffic.Sessions {
		t.attach(timed[s], children[s])
	}
	if l.options.AllTimestamps {
		for _, s := range traffic.Sessions {
			for n, r := range timed[s].rows {
				if s.Turns[n].Timed {
					r.at = r.start
				}
			}
		}
	}
	recordToolSessions(t)
	return notes, t.resolveLinks()
}

// addLogged adds the rows of s. Only the first has a timestamp, so that a slower server delays the others as it would in life.
func (t *table) addLogged(s *calls.Session, texts loggedTexts) timedSession {
	timed := timedSession{id: t.freeID(s.ID)}
	for n, turn := range s.Turns {
		r := row{think: unset, at: unset, reset: turn.Reset, output: int32(min(turn.Output, rows.MaxTokens)), extra: texts.extra(turn.Tools)}
		switch {
		case !turn.Timed:
		case n == 0:
			r.at = turn.Start
		case s.Turns[n-1].Timed:
			r.think = max(turn.Start-timed.end, 0)
		}
		r.details = &rowDetails{live: turn.Live, messages: make([]Message, len(turn.Input))}
		for i, m := range turn.Input {
			r.details.messages[i] = texts.message(m)
		}
		if turn.Reply != nil && (turn.Reply.JSON != nil || !turn.Live) {
			r.details.setReply(texts.message(*turn.Reply))
		}
		t.add([]byte(timed.id), r)
		timed.rows = append(timed.rows, timedRow{t.rows.at(t.rows.n - 1), turn.Start, turn.End})
		timed.end = max(timed.end, turn.End)
	}
	return timed
}

// loggedTexts converts each distinct text of a log once. It knows one by the address of its first byte.
type loggedTexts struct {
	chat     *chatBuilder
	messages map[*byte]Message
	tools    map[*byte]string
}

func (l loggedTexts) message(m calls.Message) Message {
	if m.JSON == nil {
		parts := make([]Part, len(m.Parts))
		for i, p := range m.Parts {
			parts[i] = Part{Tokens: min(p.Tokens, rows.MaxTokens), Key: p.Key}
		}
		return Message{Role: m.Role, Parts: parts}
	}
	out, known := l.messages[&m.JSON[0]]
	if !known {
		fields := rows.Value(m.JSON).Members()
		var err error
		if out, err = l.chat.message(fields); err != nil { // A server took it once, so it is sent as it stands.
			out = Message{Role: m.Role, Extra: rows.Object(slices.DeleteFunc(fields, func(f rows.Field) bool { return f.Key() == "role" }))}
		}
		l.messages[&m.JSON[0]] = out
	}
	return out
}

// extra returns the request fields that hold a list of tools.
func (l loggedTexts) extra(tools []byte) string {
	if len(tools) == 0 {
		return ""
	}
	if l.tools[&tools[0]] == "" {
		l.tools[&tools[0]] = fmt.Sprintf(`{"tools":%s}`, tools)
	}
	return l.tools[&tools[0]]
}
