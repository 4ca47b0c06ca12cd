package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/parley/dataset/internal/rows"
)

// flatMessagesReader reads conversations that are written with one message in each record.
type flatMessagesReader struct {
	*chatBuilder
	byID  map[string]*flatChat
	all   []*flatChat // in order of first appearance
	trees messageTrees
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
	return &flatMessagesReader{chatBuilder: newChatBuilder(t, o), byID: map[string]*flatChat{}}
}

// isMessageRow reports whether r has a role, and none of the keys that only a turn can have.
func isMessageRow(r rows.Record) bool {
	return r.HasValue("role") && !r.HasAny("delay", "input_length", "output_length", "hash_ids", "texts", "messages", "parley", "extra")
}

// isTurnOrMessage reports whether r is a user's text, which AIPerf writes for a whole turn. The rows after it tell.
func isTurnOrMessage(r rows.Record) bool {
	role, _ := r.Get("role")
	return isMessageRow(r) && roleNamed(role.Plain()) == "user" && r.HasAny("text", "text_input")
}

func matchesFlatMessages(r rows.Record) bool {
	return isMessageRow(r) && !isTurnOrMessage(r) && r.HasAny("content", "text", "text_input")
}

func (r *flatMessagesReader) read(rec rows.Record) (err error) {
	var id, other string
	var fields, body []rows.Field
	m := numberedMessage{line: rec.Line}
	for _, f := range rec.Fields {
		switch key := f.Key(); {
		case slices.Contains(parentKeys, key), slices.Contains(messageIDKeys, key) && rec.HasAny(parentKeys...):
		case key == "content" || key == "text" || key == "text_input":
			fields = append(fields, rows.NewField([]byte("content"), f.Value))
		case f.IsNull():
		case key == "role" || slices.Contains(messageKeys, key):
			fields = append(fields, f)
		case key == "conversation_id" || key == "session_id" && !rec.Has("conversation_id"):
			var text []byte
			text, err = f.ID(key)
			id = string(text)
		case key == "turn" && f.Unquoted().IsNumber():
			m.turn, err = strconv.ParseFloat(string(f.Unquoted()), 64)
		case isRequestKey(key):
			body = append(body, f)
		case key == "system" || key == "tool_results":
			return fmt.Errorf("%s holds a message beside the row's own; give it a row, with its role and content", f.Name)
		default:
			other = string(f.Name)
			r.ignored[other] = true
		}
		if err != nil {
			return err
		}
	}
	inTree := rec.HasAny(parentKeys...)
	if len(r.all) > 0 && inTree || len(r.trees.nodes) > 0 && !inTree {
		return errors.New("some rows have a parent_id and others do not; give it on all, with null for a first message")
	}
	if !inTree && id == "" && (other != "" || m.turn != 0) || len(r.all) > 0 && (id == "") != (r.all[0].id == "") {
		return fmt.Errorf("the row is a message, but does not say of which conversation (keys found: %s); "+
			"give every row a conversation_id, or name the column with --columns session=COLUMN", rec.KeyList())
	}
	if m.Message, err = r.message(fields); err != nil {
		return fmt.Errorf("the row is a message, and %w", err)
	}
	if inTree {
		r.table.pending += int64(m.size()) + 2*flatChatBytes
		return r.trees.add(rec, m)
	}
	c := r.byID[id]
	if c == nil {
		c = &flatChat{chat: chat{line: rec.Line, id: id}}
		r.byID[id], r.all = c, append(r.all, c)
		r.table.pending += int64(flatChatBytes + len(id))
	}
	if len(c.numbered) == rows.MaxItems {
		return fmt.Errorf("the conversation has more than %d messages, which is the limit; split it", rows.MaxItems)
	}
	c.numbered = append(c.numbered, m)
	r.table.pending += int64(m.size()) + flatChatBytes // which also covers its row to come
	return r.setRequest(c, body)
}

// setRequest takes a conversation's request fields from whichever of its rows give them.
func (r *flatMessagesReader) setRequest(c *flatChat, body []rows.Field) error {
	for _, f := range body {
		if err := r.addRequestField(f); err != nil {
			return err
		}
	}
	extra, limit, err := r.body.flush()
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
	branches, leftOut, err := r.trees.longestBranches()
	if err != nil {
		return nil, err
	}
	for _, c := range append(r.all, branches...) {
		if !slices.ContainsFunc(c.numbered, func(m numberedMessage) bool { return m.turn == 0 && m.line != c.line }) {
			slices.SortStableFunc(c.numbered, func(a, b numberedMessage) int { return cmp.Compare(a.turn, b.turn) })
		}
		var calls toolCalls
		for _, m := range c.numbered {
			if err := calls.add(m.Message); err != nil {
				return nil, rows.AtLine(m.line, err)
			}
		}
		c.messages = r.finishToolCalls(&calls)
		if first := slices.IndexFunc(c.messages, hasRole("user")); first >= 0 && !slices.ContainsFunc(c.messages, hasRole("assistant")) {
			r.addQuestions(c.chat, first)
		} else {
			r.add(c.chat)
		}
		*c = flatChat{}
	}
	notes, err := r.chatBuilder.finish()
	return noteCount(notes, "messages left out because they are not on the longest branch of their tree", leftOut), err
}
