package dataset

import (
	"cmp"
	"encoding/json"
	"iter"
	"strconv"
	"time"
)

const (
	blockTokens = 512               // the usual length of a hash_ids block
	unset       = time.Duration(-1) // a time that a row does not give
)

// row is a turn in compact form. Every format is read into these.
type row struct {
	text    string
	blocks  []uint64 // the key of each block of the input
	extra   string   // a JSON object, or empty
	details *rowDetails

	think, at     time.Duration
	input, output int32 // tokens; 0 if not given
	line          int32
	next          int32 // the session's next row, or 0 after its last
	blockSize     int32 // tokens in each block; 0 is blockTokens. Input past the last block is the turn's own.
	reset         bool  // the input is the whole prompt
}

// rowDetails is what few rows have, kept apart so that the others stay small.
type rowDetails struct {
	system     string
	prefix     *Part
	prefixRole string
	messages   []Message // if not nil, the whole input
	links      *rowLinks
	pictures   []Picture // of the last message
	reply      *Message
	replyText  string         // in place of reply, for a plain one
	think      *time.Duration // before a session's first turn
	blockSize  int32          // of a native row, until inlineDetails
	live       bool           // the reply is not sent; the server's own is
	reset, cap bool
	noDelay    bool // the row lacks a delay on purpose
}

// sessionRows is a session, as a list of rows linked by next.
type sessionRows struct {
	id                 string
	first, last, turns int32
	isChild            bool
}

// table holds a file's rows, grouped into sessions.
type table struct {
	rows     chunked[row]
	sessions chunked[sessionRows]
	byID     idIndex
	latest   int32 // the session of the latest row
	skipped  Skipped
	logged   *Logged
	pictures pictureFiles
	pending  int64 // bytes that a reader holds until the file ends

	hasLinks bool    // some row has links
	roots    []int32 // the sessions that are no children, if hasLinks

	allowsDelays bool              // the format has a delay key
	delaysBefore bool              // flat rows turned out to be AIPerf's
	originals    []json.RawMessage // each native row as written, with Options.KeepRows
}

// add appends r to the session id, or makes it a session of its own if id is empty.
// It reports whether r is its session's first row.
func (t *table) add(id []byte, r row) (first bool) {
	if len(id) == 0 {
		t.open("", t.rows.push(r))
		return true
	}
	if t.rows.len() > 0 && t.sessions.at(t.latest).id == string(id) {
		t.extend(t.latest, r)
		return false
	}
	if i, ok := t.find(id); ok {
		t.extend(i, r)
		return false
	}
	t.byID.insert(idSlot{hashID(id), t.open(string(id), t.rows.push(r))})
	return true
}

// find returns the index of the session id.
func (t *table) find(id []byte) (int32, bool) {
	return t.byID.find(hashID(id), func(i int32) bool { return t.sessions.at(i).id == string(id) })
}

// open starts a session with a row that is stored already, and returns the session's index.
func (t *table) open(id string, at int32) int32 {
	t.latest = t.sessions.push(sessionRows{id: id, first: at, last: at, turns: 1})
	return t.latest
}

// extend appends r to session i.
func (t *table) extend(i int32, r row) {
	t.link(i, t.rows.push(r))
}

// link appends a row that is stored already to session i.
func (t *table) link(i, at int32) {
	s := t.sessions.at(i)
	t.rows.at(s.last).next = at
	s.last = at
	s.turns++
	t.latest = i
}

// name returns the id of session i. One that has none is named after its place among the sessions,
// which neither the way the file was saved nor grouping its rows can change.
func (t *table) name(i int) string {
	if id := t.sessions.at(int32(i)).id; id != "" {
		return id
	}
	return t.freeID("row-" + strconv.Itoa(i+1))
}

// freeID returns id, with a mark if a session has it already.
func (t *table) freeID(id string) string {
	for free, n := id, 2; ; n++ {
		if _, taken := t.find([]byte(free)); !taken {
			return free
		}
		if free = id + "+"; n > 2 {
			free += strconv.Itoa(n)
		}
	}
}

// anyRow reports whether match is true of some row.
func (t *table) anyRow(match func(*row) bool) bool {
	for r := range t.rows.all() {
		if match(r) {
			return true
		}
	}
	return false
}

// rowsOf yields the rows of s in order.
func (t *table) rowsOf(s *sessionRows) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		// Counted, since rows that were linked out of file order may lead to row 0.
		r := t.rows.at(s.first)
		for left := s.turns - 1; yield(r) && left > 0; left-- {
			r = t.rows.at(r.next)
		}
	}
}

func (t *table) session(i int) Session {
	s := t.sessions.at(int32(i))
	turns := make([]Turn, 0, s.turns)
	for r := range t.rowsOf(s) {
		turn := r.turn()
		for _, id := range r.links().spawn {
			child, _ := t.find([]byte(id))
			turn.Spawn = append(turn.Spawn, t.session(int(child)))
		}
		turns = append(turns, turn)
	}
	return Session{ID: t.name(i), Turns: turns, Fork: t.rows.at(s.first).links().fork}
}

func (r *row) turn() Turn {
	turn := Turn{
		Input:  []Message{{Role: "user", Parts: r.parts()}},
		Reset:  r.reset,
		Output: int(r.output),
		Think:  optional(r.think),
		At:     optional(r.at),
	}
	if r.extra != "" {
		turn.Extra = json.RawMessage(r.extra)
	}
	if details := r.details; details != nil {
		turn.Input = details.withPictures(details.input(turn.Input[0]))
		turn.Reply, turn.Cap, turn.Await = details.historyReply(), details.cap, r.links().await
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
	size, left := int(cmp.Or(r.blockSize, blockTokens)), int(r.input)
	parts := make([]Part, len(r.blocks), len(r.blocks)+1)
	for i, key := range r.blocks {
		parts[i] = Part{Tokens: min(size, left), Key: key}
		left -= size
	}
	if left > 0 {
		parts = append(parts, Part{Tokens: left})
	}
	return parts
}

// input returns a turn's messages, given its row's own user message.
func (a *rowDetails) input(user Message) []Message {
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
