package dataset

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// In a log each request repeats its conversation so far. Read as conversations, early turns would be played many times.

const logError = "the file is a log of requests, not a set of conversations"

const logHint = "give --input-format requests"

// logKey returns the key of rec that holds the server's answer or timing, or "".
func logKey(rec rows.Record) string {
	for _, f := range rec.Fields {
		if f.Key() == "response" && f.Value[0] == '{' || !f.IsNull() && slices.Contains(callKeys, f.Key()) {
			return string(f.Name)
		}
	}
	return ""
}

// callKeys say how a request went.
var callKeys = []string{"usage", "choices", "starttime", "start_time", "endtime", "end_time", "latency", "latency_ms", "duration_ms", "status_code"}

// logCheck finds the conversations that another repeats and goes on from, in whichever order they come.
type logCheck struct {
	hash     maphash.Hash
	full     map[uint64]fullConversation // by a hash of the messages
	prefixes []conversationPrefix
}

// fullConversation is a conversation that another may repeat. Scripted conversations often share their first exchanges,
// so that shows a log only if this one looks like a request, or the two have the same id.
type fullConversation struct {
	id        string
	isRequest bool
}

// conversationPrefix is a conversation up to a reply after which it goes on.
type conversationPrefix struct {
	request, answered uint64 // hashes, without that reply and with it
	id                string
	line              int
}

// logCheckBytes is about what logCheck holds for a message.
const logCheckBytes = 40

// add takes the conversation of rec. It refuses a request that has the server's answer beside it.
func (l *logCheck) add(rec rows.Record, c chat) error {
	if len(c.messages) == 0 {
		return nil
	}
	key, answered := logKey(rec), c.messages[len(c.messages)-1].Role == "assistant"
	if key != "" && !answered {
		return fmt.Errorf("%s: the row has %q beside its messages; %s", logError, key, logHint)
	}
	l.hash.Reset()
	for i, m := range c.messages {
		before := l.hash.Sum64()
		_, _ = l.hash.WriteString(m.Role) // a hash never fails
		for _, p := range m.Parts {
			_, _ = l.hash.WriteString(p.Text)
		}
		_, _ = l.hash.Write(m.Extra)
		if m.Role == "assistant" && i < len(c.messages)-1 {
			l.prefixes = append(l.prefixes, conversationPrefix{before, l.hash.Sum64(), c.id, c.line})
		}
	}
	if l.full == nil {
		l.full = map[uint64]fullConversation{}
	}
	l.full[l.hash.Sum64()] = fullConversation{c.id, key != "" || !answered}
	return nil
}

// finish refuses a file in which a tenth of the conversations are repeated requests. Other repeats get a note.
func (l *logCheck) finish(conversations int) (notes []string, err error) {
	var repeated, requests, line int
	for _, o := range l.prefixes {
		for _, hash := range []uint64{o.request, o.answered} {
			w, found := l.full[hash]
			if !found {
				continue
			}
			delete(l.full, hash)
			if repeated++; w.isRequest || w.id != "" && w.id == o.id {
				requests, line = requests+1, cmp.Or(line, o.line)
			}
		}
	}
	switch {
	case repeated == 0:
		return nil, nil
	case 10*requests < conversations:
		return []string{fmt.Sprintf("conversations that another repeats and goes on from: %d; "+
			"if the file is a log of requests, keep only the last row of each conversation", repeated)}, nil
	}
	return nil, rows.AtLine(line, fmt.Errorf("%s: this row repeats another and goes on from it (%d of %d rows are repeated); "+
		"keep only the last row of each conversation, or %s", logError, repeated, conversations, logHint))
}
