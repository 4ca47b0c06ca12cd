package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// idKeys name a conversation, the best first.
var idKeys = []string{"session_id", "conversation_id", "custom_id", "question_id", "id"}

// setID takes the conversation's id from rec, and returns the key that gave it.
func (c *chat) setID(rec record) string {
	for _, key := range idKeys {
		if v, ok := rec.get(key); ok && (v.isString() || v.isNumber()) {
			c.id = v.plain()
			return key
		}
	}
	return ""
}

// conversationReader reads a format with one conversation in each record.
type conversationReader struct {
	*chats
	keys []string // the conversation is under one of these
	list func(v value, what string) ([]Message, error)

	guessed bool // the user has not named the format, so a log must not pass for it
	log     logCheck
}

var (
	shareGPTKeys     = []string{"conversations", "conversation"}
	conversationKeys = append([]string{"messages", "turns"}, shareGPTKeys...)
)

func newMessagesReader(t *table, o Options) reader {
	r := newChats(t, o)
	return &conversationReader{chats: r, keys: []string{"messages"}, list: r.messages, guessed: o.Format == ""}
}

func newShareGPTReader(t *table, o Options) reader {
	r := newChats(t, o)
	return &conversationReader{chats: r, keys: shareGPTKeys, list: r.messages, guessed: o.Format == ""}
}

func newMTBenchReader(t *table, o Options) reader {
	return &conversationReader{chats: newChats(t, o), keys: []string{"turns"}, list: questions}
}

func hasList(rec record, key string) bool {
	v, ok := rec.get(key)
	return ok && v[0] == '['
}

// isMessages leaves a row that is one turn of a trace, or gives its input another way too, to
// the formats that know those keys.
func isMessages(first record) bool {
	return hasList(first, "messages") && !first.has("timestamp", "output_length") && !slices.ContainsFunc(first.fields, func(f field) bool {
		return slices.Contains([]string{"input_length", "text_input", "hash_ids", "parley", "delay"}, f.key())
	})
}

func isShareGPT(first record) bool {
	return slices.ContainsFunc(shareGPTKeys, func(key string) bool { return hasList(first, key) })
}

func isMTBench(first record) bool {
	if !hasList(first, "turns") {
		return false
	}
	turns, _ := first.get("turns")
	for turn := range turns.children() {
		return turn.isString()
	}
	_, ok := first.get("question_id")
	return ok
}

// questions reads MT-Bench's turns: user messages that nothing answers.
func questions(v value, what string) ([]Message, error) {
	return list(v, what, func(v value) (Message, error) {
		text, err := v.text("a turn")
		return textMessage("user", text), err
	})
}

func textMessage(role, text string) Message {
	if text == "" {
		return Message{Role: role} // an empty Part would have a length drawn
	}
	return Message{Role: role, Parts: []Part{{Text: text}}}
}

func (r *conversationReader) read(rec record) error {
	c := chat{line: rec.line}
	idKey := c.setID(rec)
	var system string
	err := eachGiven(rec.fields, func(f field) (err error) {
		switch key := f.key(); {
		case key == idKey:
		case slices.Contains(r.keys, key) && c.messages == nil:
			c.messages, err = r.list(f.value, key)
		case key == "system" || key == "system_prompt":
			system, err = f.text(key)
		case key == "output_length":
			c.length, err = f.tokens(key)
		case key == "extra":
			err = f.eachGiven(key, r.body.add)
		case isRequestKey(key):
			err = r.addRequestField(f)
		default:
			r.ignore(string(f.name))
		}
		return err
	})
	if err != nil {
		return err
	}
	if c.messages == nil {
		return fmt.Errorf("%s is missing; give every record its conversation, and keep one format to a file", r.keys[0])
	}
	if c.extra, c.limit, err = r.body.take(); err != nil {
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
	if r.keys[0] == "turns" {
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
	notes, err := r.chats.finish()
	return append(repeated, notes...), err
}

// addRequestField takes a key beside a conversation that belongs in its requests.
func (r *chats) addRequestField(f field) error {
	if f.key() == "tools" {
		return r.addTools(f)
	}
	return r.body.add(f)
}

// addQuestions makes each message of c a turn, apart from the opening ones, which go with the first.
func (r *chats) addQuestions(c chat, opening int) {
	if len(c.messages) == 0 {
		r.tally.empty++
		return
	}
	id, from := r.name(c.id), 0
	for to := opening + 1; to <= len(c.messages); from, to = to, to+1 {
		r.table.add(id, c.row(c.messages[from:to], nil))
	}
}

// batchReader reads OpenAI's Batch API input: one whole request in each record.
type batchReader struct{ *chats }

func newBatchReader(t *table, o Options) reader { return batchReader{newChats(t, o)} }

func isBatch(first record) bool {
	body, ok := first.get("body")
	_, named := first.get("custom_id")
	_, addressed := first.get("url")
	return ok && body[0] == '{' && (named || addressed)
}

func (r batchReader) read(rec record) error {
	if url, ok := rec.get("url"); ok && !strings.HasSuffix(strings.TrimRight(url.plain(), "/"), "/chat/completions") {
		return fmt.Errorf("url is %v, but only chat requests can be replayed; keep the lines for /v1/chat/completions", url)
	}
	if method, ok := rec.get("method"); ok && !strings.EqualFold(method.plain(), "POST") {
		return fmt.Errorf(`method is %v; write "POST"`, method)
	}
	c := chat{line: rec.line}
	idKey := c.setID(rec)
	err := eachGiven(rec.fields, func(f field) error {
		switch f.key() {
		case idKey, "url", "method":
		case "body":
			return r.readBody(&c, f.value)
		default:
			r.ignore(string(f.name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(c.messages) == 0 {
		return errors.New("body.messages is missing or empty; give each request its messages")
	}
	r.table.add(r.name(c.id), c.row(c.messages, nil))
	return nil
}

func (r batchReader) readBody(c *chat, body value) error {
	err := body.eachGiven("body", func(f field) (err error) {
		if f.key() != "messages" {
			return r.body.add(f)
		}
		c.messages, err = r.messages(f.value, "body.messages")
		return err
	})
	if err == nil {
		c.extra, c.limit, err = r.body.take()
	}
	return err
}
