package dataset

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
)

// In a log each request repeats its conversation so far. Read as conversations, early turns would be played many times.

const logCure = "write a row for each request, with session_id, timestamp, messages and output_length, " +
	"and give --input-format mooncake_trace"

// checkNotLogged refuses a record whose messages are a request, with the server's answer or its timing beside them.
func checkNotLogged(rec record, messages []Message) error {
	if len(messages) == 0 || messages[len(messages)-1].Role == "assistant" {
		return nil
	}
	for _, f := range rec.fields {
		isAnswer := f.key() == "response" && f.value[0] == '{'
		if isAnswer || !f.isNull() && slices.Contains(callKeys, f.key()) {
			return fmt.Errorf("the file is a log of requests, not a set of conversations: the row has %q beside its messages; %s", f.name, logCure)
		}
	}
	return nil
}

// callKeys say how a request went.
var callKeys = []string{"usage", "choices", "starttime", "start_time", "endtime", "end_time", "latency", "latency_ms", "duration_ms", "status_code"}

// repeats counts the conversations that start with the whole of another, in whichever order they come.
type repeats struct {
	hash     maphash.Hash
	wholes   map[uint64]struct{}
	openings []opening
}

// opening is a conversation up to a reply after which it goes on.
type opening struct {
	request, answered uint64 // hashes, without that reply and with it
	line              int32
}

// repeatBytes is about what repeats holds for a message.
const repeatBytes = 40

// add takes a conversation. One that ends with a reply is only matched under its own id,
// since scripted conversations often share their first exchanges.
func (r *repeats) add(c chat) {
	if r.wholes == nil {
		r.wholes = map[uint64]struct{}{}
	}
	r.hash.Reset()
	id, sum := maphash.String(r.hash.Seed(), cmp.Or(c.id, strconv.Itoa(c.line))), uint64(0)
	for i, m := range c.messages {
		before := r.hash.Sum64()
		_, _ = r.hash.WriteString(m.Role) // a hash never fails
		for _, p := range m.Parts {
			_, _ = r.hash.WriteString(p.Text)
		}
		_, _ = r.hash.Write(m.Extra)
		if sum = r.hash.Sum64(); m.Role == "assistant" {
			sum ^= id
			if i < len(c.messages)-1 {
				r.openings = append(r.openings, opening{before, sum, int32(c.line)})
			}
		}
	}
	r.wholes[sum] = struct{}{}
}

// check refuses a file in which a tenth of the conversations are repeated. Fewer may be chance, and get a note.
func (r *repeats) check(conversations int) (notes []string, err error) {
	count, line := 0, int32(0)
	for _, o := range r.openings {
		for _, hash := range []uint64{o.request, o.answered} {
			if _, found := r.wholes[hash]; found {
				delete(r.wholes, hash)
				count, line = count+1, cmp.Or(line, o.line)
			}
		}
	}
	switch {
	case count == 0:
		return nil, nil
	case 10*count < conversations:
		return []string{fmt.Sprintf("conversations that another repeats and goes on from, as in a log of requests, and that are played again: %d", count)}, nil
	}
	return nil, lineError{int(line), fmt.Errorf("the file is a log of requests, not a set of conversations: this row repeats another and goes on from it "+
		"(%d of %d rows are repeated); keep only the last row of each conversation, or %s", count, conversations, logCure)}
}
