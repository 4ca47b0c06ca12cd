package dataset

import (
	"cmp"
	"errors"

	"example.com/parley/dataset/internal/rows"
)

// AIPerf's rows are native rows with a few more keys, and with each delay before its row.

// matchesMooncakeTrace finds flat rows with messages. Other such files show only by their delays, at the end.
func matchesMooncakeTrace(r rows.Record) bool {
	messages := r.List("messages")
	if messages == nil {
		return false
	}
	if r.Has("delay") {
		return true
	}
	// A recorded chat may have a time or a length too, but it ends with a reply.
	items := messages.Items()
	if len(items) == 0 || items[len(items)-1].Member("role").Plain() == "assistant" {
		return false
	}
	at, timed := r.Get("timestamp")
	return r.Has("output_length") || timed && at.IsTimestamp()
}

func newMooncakeTraceReader(t *table, o Options) reader { return newAIPerfReader(t, o) }

func newAIPerfReader(t *table, o Options) *nativeReader {
	n := newTurnReader(t, o)
	n.isAIPerf = true
	return n
}

// aiperfInput is what a row says of its input in AIPerf's keys.
type aiperfInput struct {
	role     string
	texts    []Part
	messages []Message
}

func (n *nativeReader) readAIPerfField(in *aiperfInput, f rows.Field) (err error) {
	n.rewritten = true
	switch f.Key() {
	case "role":
		var m Message
		err = m.setRole(f)
		if in.role = m.Role; in.role == "assistant" {
			err = errors.New("the role is assistant, but each row of this format is sent as a request; remove the replies, " +
				"or write one message a row, with session_id, role and text, and give --input-format flat_messages")
		}
	case "texts":
		in.texts, err = rows.List(f.Value, "texts", func(v rows.Value) (Part, error) {
			text, err := v.Text("an item of texts")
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
			n.chats, n.isAIPerf = newChatBuilder(n.table, n.options), true
		}
		if in.messages, err = n.chats.messages(f.Value, "messages"); err == nil && len(in.messages) == 0 {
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
	if r.details != nil || given && (r.text != "" || r.input != 0 || len(r.blocks) > 0) || in.messages != nil && len(in.texts) > 0 {
		return errors.New("the row gives its input twice; keep one of messages, texts, text, input_length and parley")
	}
	if in.messages != nil {
		r.details, r.reset = &rowDetails{messages: in.messages}, true
		return nil
	}
	m := Message{Role: cmp.Or(in.role, "user"), Parts: in.texts}
	if !given {
		m.Parts = r.parts()
	}
	r.details, r.text, r.input, r.blocks = &rowDetails{messages: []Message{m}}, "", 0, nil
	return nil
}
