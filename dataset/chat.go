package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// chats turns conversations into rows. The readers of all formats with recorded text are built on it.
type chats struct {
	table   *table
	count   func(string) int
	copies  map[string]int // of each id that came more than once
	body    bodyFields
	ignored map[string]bool // keys that are not sent
	tally   struct{ empty, opened, joined, doubled, renamed, orphans, unanswered int }
}

func newChats(t *table, o Options) *chats {
	return &chats{
		table: t, count: o.CountTokens, copies: map[string]int{}, ignored: map[string]bool{},
		body: bodyFields{sent: map[string]bool{}, overruled: map[string]bool{}, copies: map[string]string{}},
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
func (r *chats) add(c chat) {
	c.messages = r.joinDoubles(r.dropOpener(c.messages))
	// No request can be empty, so a tool call that opens the conversation is history.
	opening := slices.IndexFunc(c.messages, func(m Message) bool { return m.Role != "assistant" })
	if opening < 0 {
		r.tally.empty++
		return
	}
	id, from := r.name(c.id), 0
	for i := opening; i < len(c.messages); i++ {
		if c.messages[i].Role != "assistant" {
			continue
		}
		if i == from {
			r.tally.doubled++
		}
		r.table.add(id, c.row(c.messages[from:i], &c.messages[i]))
		from = i + 1
	}
	if from < len(c.messages) {
		r.table.add(id, c.row(c.messages[from:], nil))
	}
}

// name returns an id that no session has yet, so that conversations never merge.
func (r *chats) name(own string) []byte {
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
		r.tally.renamed++
	}
	return []byte(id)
}

// row returns a turn of c. The length of a reply is counted later.
func (c chat) row(input []Message, reply *Message) row {
	r := row{line: int32(c.line), think: unset, at: unset, extra: c.extra}
	more := additions{live: true}
	switch {
	case len(input) == 1 && isPlain(input[0], "user"):
		r.text = input[0].Parts[0].Text
	case len(input) == 2 && isPlain(input[0], "system") && isPlain(input[1], "user"):
		more.system, r.text = input[0].Parts[0].Text, input[1].Parts[0].Text
	default:
		more.messages = append([]Message{}, input...)
	}
	switch {
	case reply != nil:
		more.setReply(*reply)
	case c.length > 0:
		r.output = c.length
	default:
		r.output, more.cap = c.limit, c.limit > 0
	}
	if reply != nil || more.cap || more.system != "" || more.messages != nil {
		r.more = new(more)
	}
	return r
}

// isPlain reports whether m has the role, one text and nothing else.
func isPlain(m Message, role string) bool {
	return m.Role == role && len(m.Parts) == 1 && m.Parts[0].Text != "" && len(m.Extra) == 0
}

func (r *chats) ignore(name string) { r.ignored[name] = true }

func (r *chats) finish() ([]string, error) {
	if r.table.sessions.len() == 0 {
		return nil, errors.New("no conversation has a message to answer; give one a user message")
	}
	recordToolSessions(r.table)
	countReplies(r.table, r.count)

	var notes []string
	for _, n := range []struct {
		count int
		what  string
	}{
		{r.tally.empty, "conversations left out because they are empty or only the assistant speaks"},
		{r.tally.opened, "conversations that open with the assistant, whose opening words are left out"},
		{r.tally.joined, "messages joined to the one before, because the same side speaks twice"},
		{r.tally.doubled, "turns that add no message because the assistant speaks twice and the two cannot be joined"},
		{r.tally.renamed, "conversations that repeat an id, and stay separate sessions with #2, #3… added"},
		{r.tally.orphans, "tool results that follow no call, and are sent as user messages"},
		{r.tally.unanswered, "tool calls that share an observation with another, and get an empty result"},
	} {
		if n.count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", n.what, n.count))
		}
	}
	for _, n := range []struct {
		names map[string]bool
		what  string
	}{
		{r.body.sent, "these keys go into the request body"},
		{r.body.overruled, overruledNote},
		{r.ignored, "these keys are ignored"},
	} {
		if len(n.names) > 0 {
			notes = append(notes, n.what+": "+listNames(n.names))
		}
	}
	return notes, nil
}
