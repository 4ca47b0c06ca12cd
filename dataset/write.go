package dataset

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/parley/dataset/internal/rows"
)

type rowJSON struct {
	SessionID    string            `json:"session_id"`
	Timestamp    json.Number       `json:"timestamp,omitempty"`
	Delay        json.Number       `json:"delay,omitempty"`
	InputLength  int               `json:"input_length,omitempty"`
	OutputLength int               `json:"output_length,omitempty"`
	Text         string            `json:"text,omitempty"`
	HashIDs      []uint64          `json:"hash_ids,omitempty"`
	Images       []json.RawMessage `json:"images,omitempty"`
	Extra        json.RawMessage   `json:"extra,omitempty"`
	Parley       parleyJSON        `json:"parley,omitzero"`
}

type parleyJSON struct {
	System    string        `json:"system,omitempty"`
	Prefix    *partJSON     `json:"prefix,omitempty"`
	Messages  []messageJSON `json:"messages,omitzero"`
	Reply     *messageJSON  `json:"reply,omitempty"`
	Recorded  *messageJSON  `json:"recorded,omitempty"`
	BlockSize int32         `json:"block_size,omitempty"`
	TimeUnit  string        `json:"time_unit,omitempty"`
	Reset     bool          `json:"reset,omitempty"`
	Cap       bool          `json:"cap,omitempty"`
	Think     json.Number   `json:"think,omitempty"`
	NoDelay   bool          `json:"no_delay,omitempty"`
	Spawn     []string      `json:"spawn,omitempty"`
	Await     []string      `json:"await,omitempty"`
	Fork      bool          `json:"fork,omitempty"`
}

type messageJSON struct {
	Role   string            `json:"role"`
	Text   string            `json:"text,omitempty"`
	Parts  []partJSON        `json:"parts,omitempty"`
	Images []json.RawMessage `json:"images,omitempty"`
	Extra  json.RawMessage   `json:"extra,omitempty"`
}

type partJSON struct {
	Text   string `json:"text,omitempty"`
	Tokens int    `json:"tokens,omitempty"`
	Key    uint64 `json:"key,omitempty,string"` // many tools round a number of 64 bits
	Role   string `json:"role,omitempty"`       // of a prefix only
}

// Write writes src as native JSONL, which Open reads back to equal sessions, with the JSON of each
// Extra compacted. It refuses a session that a file cannot hold, such as one, root or child, that repeats an id.
// A *File also keeps the recorded replies that its history leaves out; see Options.KeepRows too.
func Write(w io.Writer, src Source) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var err error
	if file, ok := src.(*File); ok && file.Format == "native" && file.table.originals != nil {
		err = writeOriginals(encoder, file.table)
	} else {
		err = writeSessions(encoder, src)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func writeSessions(encoder *json.Encoder, src Source) error {
	hasDelays := sync.OnceValue(func() bool { return anyDelay(src) })
	startsLikeUnixTime := sync.OnceValue(func() bool { return needsTimeUnit(earliestTurn(src)) })
	seen := map[string]bool{}
	for at, s := range allSessions(src) {
		if err := checkWritable(s, seen[s.ID], at.depth); err != nil {
			return fmt.Errorf("session %d (%q): %w", at.root+1, s.ID, err)
		}
		seen[s.ID] = true
		for n, origin := range origins(src, at, s) {
			r := encodeRow(s, n, origin, hasDelays)
			// Every such row names the unit, so that a part of the file reads the same too.
			if at := s.Turns[n].At; at != nil && needsTimeUnit(*at) && startsLikeUnixTime() {
				r.Parley.TimeUnit = rows.Milliseconds.Name
			}
			if err := encoder.Encode(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// position says where in a Source a session is: in which task, and how far below its root.
type position struct{ root, depth int }

// allSessions yields the roots of src and their descendants, each parent before its children.
func allSessions(src Source) iter.Seq2[position, Session] {
	return func(yield func(position, Session) bool) {
		for i := 0; i < src.Len() && walk(position{root: i}, src.At(i), yield); i++ {
		}
	}
}

func walk(at position, s Session, yield func(position, Session) bool) bool {
	if !yield(at, s) {
		return false
	}
	for _, turn := range s.Turns {
		for _, child := range turn.Spawn {
			if !walk(position{at.root, at.depth + 1}, child, yield) {
				return false
			}
		}
	}
	return true
}

// origins returns the rows that the turns of s were read from, or empty ones if src is no file.
func origins(src Source, at position, s Session) []*row {
	file, ok := src.(*File)
	if !ok {
		return slices.Repeat([]*row{{}}, len(s.Turns))
	}
	i := int32(file.table.root(at.root))
	if at.depth > 0 {
		i, _ = file.table.find([]byte(s.ID))
	}
	return slices.Collect(file.table.rowsOf(file.table.sessions.at(i)))
}

// anyDelay reports whether some row of src is written with a delay.
func anyDelay(src Source) bool {
	for _, s := range allSessions(src) {
		for n, turn := range s.Turns {
			if n > 0 && turn.Think != nil {
				return true
			}
		}
	}
	return false
}

// earliestTurn returns the least timestamp of src, which has one.
func earliestTurn(src Source) time.Duration {
	earliest := time.Duration(math.MaxInt64)
	for _, s := range allSessions(src) {
		for _, turn := range s.Turns {
			if turn.At != nil {
				earliest = min(earliest, *turn.At)
			}
		}
	}
	return earliest
}

func encodeRow(s Session, n int, origin *row, hasDelays func() bool) rowJSON {
	turn := s.Turns[n]
	r := rowJSON{
		SessionID:    s.ID,
		Timestamp:    rows.FormatMillis(turn.At),
		OutputLength: turn.Output,
		Extra:        turn.Extra,
	}
	turn.Input = r.setPictures(turn.Input)
	if !r.setBlocks(origin) && !r.setPlainInput(turn.Input) {
		r.Parley.Messages = make([]messageJSON, len(turn.Input))
		for i, m := range turn.Input {
			r.Parley.Messages[i] = encodeMessage(m)
		}
	}
	r.Parley.Reset, r.Parley.Cap, r.Parley.Await = turn.Reset, turn.Cap, turn.Await
	for _, child := range turn.Spawn {
		r.Parley.Spawn = append(r.Parley.Spawn, child.ID)
	}
	if turn.Reply != nil {
		r.Parley.Reply = new(encodeMessage(*turn.Reply))
	} else if origin.details.hasReply() {
		r.Parley.Recorded = new(encodeMessage(*origin.details.recorded()))
	}
	if n == 0 {
		r.Parley.Think, r.Parley.Fork = rows.FormatMillis(turn.Think), s.Fork
	}
	if n+1 < len(s.Turns) {
		r.Delay = rows.FormatMillis(s.Turns[n+1].Think)
		r.Parley.NoDelay = r.Delay == "" && hasDelays()
	}
	return r
}

// setBlocks writes the input as hash_ids, and reports whether that is all that origin has.
func (r *rowJSON) setBlocks(origin *row) bool {
	if a := origin.details; len(origin.blocks) == 0 || origin.text != "" ||
		a != nil && (a.system != "" || a.prefix != nil || a.messages != nil) {
		return false
	}
	r.InputLength = int(origin.input)
	for _, key := range origin.blocks {
		r.HashIDs = append(r.HashIDs, key^blockMask)
	}
	if size := cmp.Or(origin.blockSize, blockTokens); size != blockTokens || r.InputLength > len(r.HashIDs)*blockTokens {
		r.Parley.BlockSize = size
	}
	return true
}

// setPlainInput writes input as the row's own user message, with at most a system message or
// a prefix before it. If that cannot say it, it changes nothing and returns false.
func (r *rowJSON) setPlainInput(input []Message) bool {
	is := func(m Message, role string) bool {
		return m.Role == role && len(m.Parts) > 0 && len(m.Extra)+len(m.Pictures) == 0
	}
	switch {
	case len(input) == 1 && is(input[0], "user"):
		parts := input[0].Parts
		if r.setParts(parts) {
			return true
		}
		if parts[0] == (Part{}) || !r.setParts(parts[1:]) {
			return false
		}
		r.Parley.Prefix = new(encodePart(parts[0]))
		return true
	case len(input) == 2 && is(input[0], "system") && len(input[0].Parts) == 1 && is(input[1], "user"):
		system := input[0].Parts[0]
		if system == (Part{}) || !r.setParts(input[1].Parts) {
			return false
		}
		if r.Parley.System = system.Text; system.Text == "" {
			r.Parley.Prefix = &partJSON{Tokens: system.Tokens, Key: system.Key, Role: "system"}
		}
		return true
	}
	return false
}

// setParts writes parts as text, input_length or hash_ids, and reports whether they can say it.
func (r *rowJSON) setParts(parts []Part) bool {
	if len(parts) == 0 || len(parts) > rows.MaxTokens/blockTokens {
		return false
	}
	last := len(parts) - 1
	if last == 0 && parts[0].Key == 0 {
		r.Text, r.InputLength = parts[0].Text, parts[0].Tokens
		return true
	}
	var ids []uint64
	for i, p := range parts {
		if p.Key == 0 || p.Tokens > blockTokens || i < last && p.Tokens < blockTokens {
			return false
		}
		ids = append(ids, p.Key^blockMask)
	}
	// Larger ids would be rounded by other tools, so they go under "parley" as strings.
	if slices.Max(ids) > 1<<53 {
		return false
	}
	r.HashIDs, r.InputLength = ids, last*blockTokens+parts[last].Tokens
	return true
}

func encodeMessage(m Message) messageJSON {
	out := messageJSON{Role: m.Role, Images: encodePictures(m.Pictures), Extra: m.Extra}
	if len(m.Parts) == 1 && m.Parts[0].Text != "" {
		out.Text = m.Parts[0].Text
		return out
	}
	for _, p := range m.Parts {
		out.Parts = append(out.Parts, encodePart(p))
	}
	return out
}

func encodePart(p Part) partJSON { return partJSON{Text: p.Text, Tokens: p.Tokens, Key: p.Key} }
