package dataset

import (
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// idKeys name a conversation, the best first.
var idKeys = []string{"session_id", "conversation_id", "custom_id", "question_id", "id"}

// setID takes the conversation's id from rec, and returns the key that gave it.
func (c *chat) setID(rec rows.Record) string {
	for _, key := range idKeys {
		if v, ok := rec.Get(key); ok && (v.IsString() || v.IsNumber()) {
			c.id = v.Plain()
			return key
		}
	}
	return ""
}

// conversationReader reads a format with one conversation in each record.
type conversationReader struct {
	*chatBuilder
	keys          []string // the conversation is under one of these
	list          func(v rows.Value, what string) ([]Message, error)
	questionsOnly bool // each message is a turn that has no recorded reply

	guessed bool // the user has not named the format, so a log must not pass for it
	log     logCheck
}

func (r *conversationReader) read(rec rows.Record) error {
	c := chat{line: rec.Line}
	idKey := c.setID(rec)
	var system string
	err := rec.EachField(func(f rows.Field) (err error) {
		switch key := f.Key(); {
		case key == idKey:
		case slices.Contains(r.keys, key) && c.messages == nil:
			c.messages, err = r.list(f.Value, key)
		case key == "system" || key == "system_prompt":
			system, err = f.Text(key)
		case key == "output_length":
			c.length, err = f.Tokens(key)
		case key == "extra":
			err = f.EachField(key, r.body.add)
		case isRequestKey(key):
			err = r.addRequestField(f)
		default:
			r.ignored[string(f.Name)] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	if c.messages == nil {
		return fmt.Errorf("%s is missing; give every record its conversation, and keep one format to a file", r.keys[0])
	}
	if c.extra, c.limit, err = r.body.flush(); err != nil {
		return err
	}
	opening := 0
	if system != "" && len(c.messages) > 0 && (!isPlain(c.messages[0], "system") || c.messages[0].Parts[0].Text != system) {
		c.messages, opening = slices.Insert(c.messages, 0, textMessage("system", system)), 1
	}
	if r.guessed {
		if err := r.log.add(rec, c); err != nil {
			return err
		}
		r.table.pending += int64(logCheckBytes * len(c.messages))
	}
	if r.questionsOnly {
		r.addQuestions(c, opening)
	} else {
		r.add(c)
	}
	return nil
}

func (r *conversationReader) finish() ([]string, error) {
	repeated, err := r.log.finish(r.table.sessions.len())
	if err != nil {
		return nil, err
	}
	notes, err := r.chatBuilder.finish()
	return append(repeated, notes...), err
}
