package dataset

import (
	"encoding/json"
	"iter"
	"strconv"
	"time"
)

const (
	blockTokens = 512               // the length of a hash_ids block
	unset       = time.Duration(-1) // a time that a row does not give
)

// row is a turn in compact form. Every format is read into rows.
type row struct {
	text   string
	blocks []uint64 // the key of each block of the input
	extra  string   // a JSON object, or empty
	more   *additions

	think, at     time.Duration
	input, output int32 // tokens; 0 if not given
	line          int32
	next          int32 // the session's next row, or 0 after its last
}

// additions is what few rows have, kept apart so that the others stay small.
type additions struct {
	system     string
	prefix     *Part
	prefixRole string
	messages   []Message // if not nil, the whole input
	reply      *Message
	reset, cap bool
	think      *time.Duration // before a session's first turn
	noDelay    bool           // the row lacks a delay on purpose
}

// chain is a session: a list of rows linked by next.
type chain struct {
	id                 string
	first, last, turns int32
}

// table holds a file's rows, grouped into sessions.
type table struct {
	file     string // the path of the file being read
	rows     []row
	sessions []chain
	byID     map[string]int32 // index into sessions, until finish
}

func newTable() *table { return &table{byID: map[string]int32{}} }

// add appends r to the session id, or makes it a session of its own if id is empty.
// It reports whether r is its session's first row.
func (t *table) add(id []byte, r row) (first bool) {
	at := int32(len(t.rows))
	t.rows = append(t.rows, r)
	if i, ok := t.byID[string(id)]; ok {
		s := &t.sessions[i]
		t.rows[s.last].next = at
		s.last = at
		s.turns++
		return false
	}
	s := chain{id: string(id), first: at, last: at, turns: 1}
	if s.id != "" {
		t.byID[s.id] = int32(len(t.sessions))
	}
	t.sessions = append(t.sessions, s)
	return true
}

// finish names each session that has no id after its line, avoiding the file's own ids.
func (t *table) finish() {
	for i := range t.sessions {
		s := &t.sessions[i]
		if s.id != "" {
			continue
		}
		s.id = "line-" + strconv.Itoa(int(t.rows[s.first].line))
		for _, taken := t.byID[s.id]; taken; _, taken = t.byID[s.id] {
			s.id += "+"
		}
	}
	t.byID = nil
}

// rowsOf yields the rows of s in order.
func (t *table) rowsOf(s chain) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		r := &t.rows[s.first]
		for yield(r) && r.next != 0 {
			r = &t.rows[r.next]
		}
	}
}

func (t *table) session(i int) Session {
	s := t.sessions[i]
	turns := make([]Turn, 0, s.turns)
	for r := range t.rowsOf(s) {
		turns = append(turns, r.turn())
	}
	return Session{ID: s.id, Turns: turns}
}

func (r *row) turn() Turn {
	turn := Turn{
		Input:  []Message{{Role: "user", Parts: r.parts()}},
		Output: int(r.output),
		Think:  optional(r.think),
		At:     optional(r.at),
	}
	if r.extra != "" {
		turn.Extra = json.RawMessage(r.extra)
	}
	if more := r.more; more != nil {
		turn.Input = more.input(turn.Input[0])
		turn.Reply, turn.Reset, turn.Cap = more.reply, more.reset, more.cap
	}
	return turn
}

// parts returns the row's own user text.
func (r *row) parts() []Part {
	if r.text != "" {
		return []Part{{Text: r.text}}
	}
	if len(r.blocks) == 0 {
		return []Part{{Tokens: int(r.input)}}
	}
	parts := make([]Part, len(r.blocks))
	for i, key := range r.blocks {
		parts[i] = Part{Tokens: min(blockTokens, int(r.input)-i*blockTokens), Key: key}
	}
	return parts
}

// input returns a turn's messages, given its row's own user message.
func (a *additions) input(user Message) []Message {
	var input []Message
	if a.messages != nil {
		return append(input, a.messages...)
	}
	if a.system != "" {
		input = append(input, Message{Role: "system", Parts: []Part{{Text: a.system}}})
	}
	switch {
	case a.prefix == nil:
	case a.prefixRole == "system":
		input = append(input, Message{Role: "system", Parts: []Part{*a.prefix}})
	default:
		user.Parts = append([]Part{*a.prefix}, user.Parts...)
	}
	return append(input, user)
}

func optional(d time.Duration) *time.Duration {
	if d == unset {
		return nil
	}
	return new(d)
}
