package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// flatMessagesReader reads conversations that are written with one message in each record.
type flatMessagesReader struct {
	*chats
	byID map[string]*flatChat
	all  []*flatChat // in order of first appearance
}

type flatChat struct {
	chat
	numbered []numberedMessage
}

type numberedMessage struct {
	Message
	turn float64
	line int
}

// flatChatBytes is about what a flatChat and its entry in the map take.
const flatChatBytes = 200

func newFlatMessagesReader(t *table, o Options) reader {
	return &flatMessagesReader{chats: newChats(t, o), byID: map[string]*flatChat{}}
}

// isMessageRow reports whether r has a role, and none of the keys that only a turn can have.
func isMessageRow(r record) bool {
	_, ok := r.get("role")
	return ok && !slices.ContainsFunc(r.fields, func(f field) bool {
		return slices.Contains([]string{"delay", "input_length", "output_length", "hash_ids", "texts", "messages", "parley", "extra"}, f.key())
	})
}

// isTurnOrMessage reports whether r is a user's text, which AIPerf writes for a whole turn. The rows after it tell.
func isTurnOrMessage(r record) bool {
	role, _ := r.get("role")
	return isMessageRow(r) && roleNamed(role.plain()) == "user" && (r.has("text") || r.has("text_input"))
}

func isFlatMessages(r record) bool {
	return isMessageRow(r) && !isTurnOrMessage(r) && slices.ContainsFunc(r.fields, func(f field) bool {
		return slices.Contains([]string{"content", "text", "text_input"}, f.key())
	})
}

func (r *flatMessagesReader) read(rec record) (err error) {
	var id, other string
	var fields, body []field
	m := numberedMessage{line: rec.line}
	for _, f := range rec.fields {
		switch key := f.key(); {
		case key == "parent_id" || key == "parent_message_id":
			return fmt.Errorf("the rows are messages in a tree, linked by %s, which Parley does not follow; "+
				"keep one branch of each tree, in order, give its rows one conversation_id, and remove %[1]s", f.name)
		case key == "content" || key == "text" || key == "text_input":
			fields = append(fields, newField([]byte("content"), f.value))
		case f.isNull():
		case key == "role" || slices.Contains(messageKeys, key):
			fields = append(fields, f)
		case key == "conversation_id" || key == "session_id" && !rec.has("conversation_id"):
			var text []byte
			text, err = f.id(key)
			id = string(text)
		case key == "turn" && f.unquoted().isNumber():
			m.turn, err = strconv.ParseFloat(string(f.unquoted()), 64)
		case isRequestKey(key):
			body = append(body, f)
		case key == "system" || key == "tool_results":
			return fmt.Errorf("%s holds a message beside the row's own; give it a row, with its role and content", f.name)
		default:
			other = string(f.name)
			r.ignore(other)
		}
		if err != nil {
			return err
		}
	}
	if id == "" && (other != "" || m.turn != 0) || len(r.all) > 0 && (id == "") != (r.all[0].id == "") {
		return fmt.Errorf("the row is a message, but does not say of which conversation (keys found: %s); "+
			"give every row a conversation_id", rec.keyList())
	}
	if m.Message, err = r.messageOf(fields); err != nil {
		return fmt.Errorf("the row is a message, and %w", err)
	}
	c := r.byID[id]
	if c == nil {
		c = &flatChat{chat: chat{line: rec.line, id: id}}
		r.byID[id], r.all = c, append(r.all, c)
		r.table.pending += int64(flatChatBytes + len(id))
	}
	if len(c.numbered) == maxItems {
		return fmt.Errorf("the conversation has more than %d messages, which is the limit; split it", maxItems)
	}
	c.numbered = append(c.numbered, m)
	r.table.pending += int64(m.size()) + flatChatBytes // which also covers its row to come
	return r.setRequest(c, body)
}

// setRequest takes a conversation's request fields from whichever of its rows give them.
func (r *flatMessagesReader) setRequest(c *flatChat, body []field) error {
	for _, f := range body {
		if err := r.addRequestField(f); err != nil {
			return err
		}
	}
	extra, limit, err := r.body.take()
	switch given := (request{extra: extra, limit: limit}); {
	case err != nil || given == request{} || given == c.request:
		return err
	case c.request == request{}:
		c.request = given
		r.table.pending += int64(len(extra))
		return nil
	}
	return errors.New("the row's request fields differ from those of an earlier row of its conversation; give them on one row")
}

func (r *flatMessagesReader) finish() ([]string, error) {
	for _, c := range r.all {
		if !slices.ContainsFunc(c.numbered, func(m numberedMessage) bool { return m.turn == 0 && m.line != c.line }) {
			slices.SortStableFunc(c.numbered, func(a, b numberedMessage) int { return cmp.Compare(a.turn, b.turn) })
		}
		var calls toolCalls
		for _, m := range c.numbered {
			if err := calls.add(m.Message); err != nil {
				return nil, lineError{m.line, err}
			}
		}
		c.messages = r.paired(&calls)
		if first := slices.IndexFunc(c.messages, hasRole("user")); first >= 0 && !slices.ContainsFunc(c.messages, hasRole("assistant")) {
			r.addQuestions(c.chat, first)
		} else {
			r.add(c.chat)
		}
		*c = flatChat{}
	}
	return r.chats.finish()
}
