package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// AIPerf's rows are native rows with a few more keys, and with each delay before its row.

// matchesMooncakeTrace finds flat rows with messages. Other such files show only by their delays, at the end.
func matchesMooncakeTrace(r record) bool {
	messages, ok := r.get("messages")
	if !ok || messages[0] != '[' {
		return false
	}
	if r.has("delay") {
		return true
	}
	// A recorded chat may have a time or a length too, but it ends with a reply.
	items := messages.items()
	if len(items) == 0 || items[len(items)-1].member("role").plain() == "assistant" {
		return false
	}
	at, timed := r.get("timestamp")
	return r.has("output_length") || timed && at.isTimestamp()
}

func newMooncakeTraceReader(t *table, o Options) reader { return newAIPerfReader(t, o) }

func newAIPerfReader(t *table, o Options) *nativeReader {
	n := newFlatReader(t, o)
	n.isAIPerf = true
	return n
}

// aiperfInput is what a row says of its input in AIPerf's keys.
type aiperfInput struct {
	role     string
	texts    []Part
	messages []Message
}

func (n *nativeReader) readAIPerfField(in *aiperfInput, f field) (err error) {
	n.rewritten = true
	switch f.key() {
	case "role":
		var m Message
		err = m.setRole(f)
		if in.role = m.Role; in.role == "assistant" {
			err = errors.New("the role is assistant, but each row of this format is sent as a request; remove the replies, " +
				"or write one message a row, with session_id, role and text, and give --input-format flat_messages")
		}
	case "texts":
		in.texts, err = list(f.value, "texts", func(v value) (Part, error) {
			text, err := v.text("an item of texts")
			if err == nil && text == "" {
				err = errors.New("an item of texts is empty; remove it")
			}
			return Part{Text: text}, err
		})
	case "messages":
		if n.options.Format == "native" {
			return errors.New("messages would replace the session's history; use text, or move it to parley.messages")
		}
		if n.chats == nil {
			n.chats, n.isAIPerf = newChats(n.table, n.options), true
		}
		if in.messages, err = n.chats.messages(f.value, "messages"); err == nil && len(in.messages) == 0 {
			err = errors.New("messages is empty; add one")
		}
	}
	return err
}

// apply makes the input that of r.
func (in aiperfInput) apply(r *row) error {
	given := in.messages != nil || len(in.texts) > 0
	if !given && (in.role == "" || in.role == "user") {
		return nil
	}
	if r.more != nil || given && (r.text != "" || r.input != 0 || len(r.blocks) > 0) || in.messages != nil && len(in.texts) > 0 {
		return errors.New("the row gives its input twice; keep one of messages, texts, text, input_length and parley")
	}
	if in.messages != nil {
		r.more, r.reset = &additions{messages: in.messages}, true
		return nil
	}
	m := Message{Role: cmp.Or(in.role, "user"), Parts: in.texts}
	if !given {
		m.Parts = r.parts()
	}
	r.more, r.text, r.input, r.blocks = &additions{messages: []Message{m}}, "", 0, nil
	return nil
}

// isTypeTag reports whether f is the key with which an AIPerf row may name its own format.
func isTypeTag(f field) bool {
	return f.key() == "type" && slices.Contains([]string{"single_turn", "multi_turn", "mooncake_trace"}, f.plain())
}

// multiTurnReader reads a session from each record. Records with the same id are joined.
type multiTurnReader struct {
	*nativeReader
	turn record
}

func matchesMultiTurn(r record) bool {
	turns, ok := r.get("turns")
	if !ok || turns[0] != '[' {
		return false
	}
	for turn := range turns.children() {
		return turn[0] == '{'
	}
	return !r.has("question_id")
}

func newMultiTurnReader(t *table, o Options) reader {
	return &multiTurnReader{nativeReader: newAIPerfReader(t, o)}
}

func (m *multiTurnReader) read(rec record) (err error) {
	var id []byte
	var turns []value
	for _, f := range rec.fields {
		switch {
		case f.isNull() || isTypeTag(f):
		case f.key() == "session_id":
			id, err = f.id("session_id")
		case f.key() == "turns":
			turns, err = list(f.value, "turns", func(v value) (value, error) { return v, nil })
		default:
			err = fmt.Errorf("a multi_turn row has the unknown key %q; keep session_id and turns, and move it into a turn", f.name)
		}
		if err != nil {
			return err
		}
	}
	if len(turns) == 0 {
		return errors.New(`the row has no turns; write "turns": [{"text": "…"}]`)
	}
	m.turn.line = rec.line
	for i, turn := range turns {
		if err := m.readTurn(turn, id, i == 0); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, turn.blame(err))
		}
	}
	return nil
}

func (m *multiTurnReader) readTurn(turn value, id []byte, first bool) (err error) {
	if m.turn.fields, err = turn.appendFields(m.turn.fields[:0], "it"); err != nil {
		return err
	}
	r, err := m.readRow(m.turn)
	switch {
	case err != nil:
		return err
	case r.id != nil:
		return errors.New("it has a session_id; move that beside turns")
	case r.text == "" && r.input == 0 && r.more == nil:
		return errors.New("it has no text; add text or input_length")
	case first:
		m.table.add(id, r.row)
	default:
		m.table.extend(m.table.latest, r.row)
	}
	return nil
}
