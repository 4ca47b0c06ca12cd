package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// chatBuilder turns conversations into rows. The readers of all formats with recorded text are built on it.
type chatBuilder struct {
	table   *table
	count   func(string) int
	copies  map[string]int // of each id that came more than once
	body    bodyFields
	ignored map[string]bool // keys that are not sent
	counts  struct{ empty, opened, joined, doubled, renamed, orphans, unanswered int }
}

func newChatBuilder(t *table, o Options) *chatBuilder {
	return &chatBuilder{
		table: t, count: o.CountTokens, copies: map[string]int{}, ignored: map[string]bool{},
		body: bodyFields{sent: map[string]bool{}, overridden: map[string]bool{}, copies: map[string]string{}},
	}
}

// chat is one conversation.
type chat struct {
	line     int
	id       string
	messages []Message
	request
}

// add cuts c into turns: one wherever the assistant speaks, and one for what is left unanswered.
func (r *chatBuilder) add(c chat) {
	c.messages = r.mergeConsecutive(r.dropGreeting(c.messages))
	// No request can be empty, so a tool call that opens the conversation is history.
	opening := slices.IndexFunc(c.messages, func(m Message) bool { return m.Role != "assistant" })
	if opening < 0 {
		r.counts.empty++
		return
	}
	id, from := r.uniqueID(c.id), 0
	for i := opening; i < len(c.messages); i++ {
		if c.messages[i].Role != "assistant" {
			continue
		}
		if i == from {
			r.counts.doubled++
		}
		r.table.add(id, c.row(c.messages[from:i], &c.messages[i]))
		from = i + 1
	}
	if from < len(c.messages) {
		r.table.add(id, c.row(c.messages[from:], nil))
	}
}

// uniqueID returns an id that no session has yet, so that conversations never merge.
func (r *chatBuilder) uniqueID(own string) []byte {
	base := cmp.Or(own, "chat-"+strconv.Itoa(r.table.sessions.len()+1))
	id := base
	for {
		if _, taken := r.table.find([]byte(id)); !taken {
			break
		}
		r.copies[base]++
		id = base + "#" + strconv.Itoa(r.copies[base]+1)
	}
	if own != "" && id != own {
		r.counts.renamed++
	}
	return []byte(id)
}

// row returns a turn of c. The length of a reply is counted later.
func (c chat) row(input []Message, reply *Message) row {
	r := row{line: int32(c.line), think: unset, at: unset, extra: c.extra}
	details := rowDetails{live: true}
	switch {
	case len(input) == 1 && isPlain(input[0], "user"):
		r.text = input[0].Parts[0].Text
	case len(input) == 2 && isPlain(input[0], "system") && isPlain(input[1], "user"):
		details.system, r.text = input[0].Parts[0].Text, input[1].Parts[0].Text
	default:
		details.messages = append([]Message{}, input...)
	}
	switch {
	case reply != nil:
		details.setReply(*reply)
	case c.length > 0:
		r.output = c.length
	default:
		r.output, details.cap = c.limit, c.limit > 0
	}
	if reply != nil || details.cap || details.system != "" || details.messages != nil {
		r.details = new(details)
	}
	return r
}

// isPlain reports whether m has the role, one text and nothing else.
func isPlain(m Message, role string) bool {
	return m.Role == role && len(m.Parts) == 1 && m.Parts[0].Text != "" && len(m.Extra) == 0
}

func (r *chatBuilder) finish() ([]string, error) {
	if r.table.sessions.len() == 0 {
		return nil, errors.New("no conversation has a message to answer; give one a user message")
	}
	recordToolSessions(r.table)
	countReplies(r.table, r.count)

	var notes []string
	notes = noteCount(notes, "conversations left out because they are empty or only the assistant speaks", r.counts.empty)
	notes = noteCount(notes, "conversations that open with the assistant, whose opening words are left out", r.counts.opened)
	notes = noteCount(notes, "messages joined to the one before, because the same side speaks twice", r.counts.joined)
	notes = noteCount(notes, "turns that add no message because the assistant speaks twice and the two cannot be joined", r.counts.doubled)
	notes = noteCount(notes, "conversations that repeat an id, and stay separate sessions with #2, #3… added", r.counts.renamed)
	notes = noteCount(notes, "tool results that follow no call, and are sent as user messages", r.counts.orphans)
	notes = noteCount(notes, "tool calls that share an observation with another, and get an empty result", r.counts.unanswered)
	notes = noteNames(notes, "these keys go into the request body", r.body.sent)
	notes = noteNames(notes, overriddenNote, r.body.overridden)
	return noteNames(notes, "these keys are ignored", r.ignored), nil
}

// addQuestions makes each message of c a turn, apart from the opening ones, which go with the first.
func (r *chatBuilder) addQuestions(c chat, opening int) {
	if len(c.messages) == 0 {
		r.counts.empty++
		return
	}
	id, from := r.uniqueID(c.id), 0
	for to := opening + 1; to <= len(c.messages); from, to = to, to+1 {
		r.table.add(id, c.row(c.messages[from:to], nil))
	}
}

func textMessage(role, text string) Message {
	if text == "" {
		return Message{Role: role} // an empty Part would have a length drawn
	}
	return Message{Role: role, Parts: []Part{{Text: text}}}
}

// Strict chat templates refuse a conversation unless the user opens it and the two sides alternate.

func hasRole(role string) func(Message) bool {
	return func(m Message) bool { return m.Role == role }
}

// dropGreeting removes what the assistant says before the first user message, unless it calls a tool.
func (r *chatBuilder) dropGreeting(messages []Message) []Message {
	first := max(slices.IndexFunc(messages, hasRole("user")), 0)
	opening := messages[:first]
	if !slices.ContainsFunc(opening, hasRole("assistant")) || slices.ContainsFunc(opening, callsTools) {
		return messages
	}
	r.counts.opened++
	return slices.Concat(slices.DeleteFunc(opening, hasRole("assistant")), messages[first:])
}

// mergeConsecutive makes one message of each run of messages from the user, or from the assistant.
func (r *chatBuilder) mergeConsecutive(messages []Message) []Message {
	joined := messages[:0]
	for len(messages) > 0 {
		n := 1
		for n < len(messages) && sameSpeaker(messages[n-1], messages[n]) {
			n++
		}
		m := messages[0]
		if n > 1 {
			m = mergeMessages(messages[:n])
			r.counts.joined += n - 1
		}
		joined, messages = append(joined, m), messages[n:]
	}
	return joined
}

// sameSpeaker reports whether next is from the speaker of m, and can share a message with it.
func sameSpeaker(m, next Message) bool {
	return m.Role == next.Role && (m.Role == "user" || m.Role == "assistant") && !callsTools(m) &&
		rows.Value(m.Extra).Member("name").Plain() == rows.Value(next.Extra).Member("name").Plain()
}

// mergeMessages puts a blank line between texts. Of any other field that comes twice, the last stays.
func mergeMessages(run []Message) Message {
	var texts []string
	var parts [][]byte
	var extra []rows.Field
	hasList := false
	for _, m := range run {
		if len(m.Parts) > 0 {
			texts = append(texts, m.Parts[0].Text)
			parts = append(parts, fmt.Appendf(nil, `{"type":"text","text":%s}`, []byte(rows.Quote(m.Parts[0].Text))))
		}
		if len(m.Extra) == 0 {
			continue
		}
		for _, f := range rows.Value(m.Extra).Members() {
			switch {
			case f.Key() != "content":
				extra = append(slices.DeleteFunc(extra, func(g rows.Field) bool { return g.Key() == f.Key() }), f)
			case f.Value[0] == '[':
				hasList = true
				for part := range f.Children() {
					parts = append(parts, part)
				}
			}
		}
	}
	content := rows.Quote(strings.Join(texts, "\n\n"))
	if hasList {
		content = rows.Array(parts)
	}
	m := Message{Role: run[0].Role}
	_ = m.setContent(content, extra) // each piece has passed it
	return m
}
