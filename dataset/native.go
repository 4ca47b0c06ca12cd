package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// blockMask turns a hash id into a Part's key and back. It keeps the id 0 off the key 0,
// whose words are never shared.
const blockMask = 0xb10c_b10c_b10c_b10c

// nativeReader reads JSONL with one turn a line.
type nativeReader struct {
	table      *table
	body       []field         // of the current line, and those of them for the request body
	bodyKeys   map[string]bool // of the whole file
	lastExtra  string
	knownKey   bool // some row has a key of this format
	firstDelay int  // the first line with a delay, or 0
}

// nativeRow is a line being read. Its think holds the delay after it, until shiftDelays.
type nativeRow struct {
	row
	id []byte
}

func matchesNative(record) bool { return true }

func newNativeReader(t *table, _ Options) reader {
	return &nativeReader{table: t, bodyKeys: map[string]bool{}}
}

func (n *nativeReader) finish() ([]string, error) {
	if err := n.checkDelays(); err != nil {
		return nil, err
	}
	shiftDelays(n.table)
	return n.notes(), nil
}

func (n *nativeReader) read(rec record) (err error) {
	line := rec.line
	r := nativeRow{row: row{line: int32(line), think: unset, at: unset}}
	n.body = n.body[:0]
	for _, f := range rec.fields {
		if err := n.readField(&r, f); err != nil {
			return err
		}
	}
	if err := r.check(); err != nil {
		return err
	}
	if r.extra, err = n.extra(); err != nil {
		return err
	}
	if r.think != unset && n.firstDelay == 0 {
		n.firstDelay = line
	}
	if first := n.table.add(r.id, r.row); !first && r.more != nil && r.more.think != nil {
		return errors.New("parley.think is for a session's first row; give the row before this one a delay instead")
	}
	return nil
}

func (n *nativeReader) readField(r *nativeRow, f field) (err error) {
	switch f.key() {
	case "session_id", "delay", "timestamp", "input_length", "output_length", "text", "text_input", "hash_ids", "parley":
		n.knownKey = true
		if !f.isNull() {
			err = r.set(f)
		}
	case "extra":
		if !f.isNull() {
			n.body, err = f.appendFields(n.body, "extra")
		}
	case "messages":
		err = errors.New("messages would replace the session's history; use text, or move it to parley.messages")
	default:
		n.body = append(n.body, f)
	}
	return err
}

func (r *nativeRow) set(f field) (err error) {
	switch f.key() {
	case "session_id":
		r.id, err = f.id("session_id")
	case "delay":
		r.think, err = f.duration("delay")
	case "timestamp":
		r.at, err = f.duration("timestamp")
	case "input_length":
		r.input, err = f.tokens("input_length")
	case "output_length":
		r.output, err = f.tokens("output_length")
	case "text", "text_input":
		err = r.setText(f)
	case "hash_ids":
		r.blocks, err = list(f.value, "hash_ids", blockKey)
	case "parley":
		r.more, err = readAdditions(f.value)
		r.absorbAdditions()
	}
	return err
}

func (r *nativeRow) setText(f field) error {
	text, err := f.text(string(f.name))
	if text != "" && r.text != "" {
		return errors.New("the row has both text and text_input; keep one")
	}
	r.text = cmp.Or(text, r.text)
	return err
}

// blockKey reads a hash id: an integer of 64 bits, signed or not.
func blockKey(v value) (uint64, error) {
	id, err := strconv.ParseUint(string(v), 10, 64)
	if err != nil {
		var signed int64
		signed, err = strconv.ParseInt(string(v), 10, 64)
		id = uint64(signed)
	}
	if err != nil {
		return 0, fmt.Errorf("hash_ids holds %v; write whole numbers of at most 64 bits, without quotes", v)
	}
	if id == blockMask {
		return 0, fmt.Errorf("hash_ids holds %v, which is reserved; use another id", v)
	}
	return id ^ blockMask, nil
}

// check refuses fields that contradict each other.
func (r *nativeRow) check() error {
	if more := r.more; more != nil {
		if more.messages != nil && (r.text != "" || r.input != 0 || len(r.blocks) != 0 || more.system != "" || more.prefix != nil) {
			return errors.New("parley.messages is the turn's whole input; " +
				"remove text, input_length, hash_ids, parley.system and parley.prefix from this row")
		}
		if more.noDelay && r.think != unset {
			return errors.New("the row has both delay and parley.no_delay; keep one")
		}
	}
	if r.text != "" || len(r.blocks) == 0 {
		r.blocks = nil
		return nil
	}
	if r.blockSize != 0 {
		return r.fitSizedBlocks()
	}
	return r.fitBlocks()
}

// fitBlocks checks that the input ends in the last block. With no length given, it fills them all.
func (r *nativeRow) fitBlocks() error {
	if len(r.blocks) > maxBlocks {
		return fmt.Errorf("hash_ids has %d ids; keep a turn within %d tokens", len(r.blocks), maxTokens)
	}
	most := int32(len(r.blocks) * blockTokens)
	r.input = cmp.Or(r.input, most)
	if r.input > most || r.input <= most-blockTokens {
		return fmt.Errorf("input_length is %d, but hash_ids covers %d to %d tokens; give one id for every %d tokens",
			r.input, most-blockTokens+1, most, blockTokens)
	}
	return nil
}

// extra returns the current line's body fields as an object.
func (n *nativeReader) extra() (string, error) {
	if len(n.body) == 0 {
		return "", nil
	}
	if name, found := repeatedName(n.body); found {
		return "", fmt.Errorf("the key %q appears twice, in the row and under extra; keep one", name)
	}
	for _, f := range n.body {
		if !n.bodyKeys[string(f.name)] {
			n.bodyKeys[string(f.name)] = true
		}
	}
	// Rows often repeat their fields, tools above all, and can then share one copy.
	if extra := object(n.body); string(extra) != n.lastExtra {
		n.lastExtra = string(extra)
	}
	return n.lastExtra, nil
}

// checkDelays finds the first row that lacks the delay before its next turn, in a file that has delays.
func (n *nativeReader) checkDelays() error {
	if n.firstDelay == 0 {
		return nil
	}
	for r := range n.table.rows.all() {
		if r.next != 0 && r.think == unset && (r.more == nil || !r.more.noDelay) {
			return lineError{int(r.line), fmt.Errorf(
				`delay is missing, though the session goes on at line %d and line %d has a delay; `+
					`add the milliseconds to wait after this row's reply ("delay": 0 for none)`,
				n.table.rows.at(r.next).line, n.firstDelay)}
		}
	}
	return nil
}

// shiftDelays turns each row's wait after it into the next row's wait before it.
func shiftDelays(t *table) {
	for s := range t.sessions.all() {
		before := unset
		if more := t.rows.at(s.first).more; more != nil && more.think != nil {
			before = *more.think
		}
		for r := range t.rowsOf(s) {
			r.think, before = before, r.think
		}
	}
}

func (n *nativeReader) notes() []string {
	if len(n.bodyKeys) == 0 {
		return nil
	}
	return []string{"these keys go into the request body: " + listNames(n.bodyKeys)}
}

// listNames returns a set of names in order, on one line of bounded length.
func listNames(set map[string]bool) string {
	const most = 20
	names := slices.Sorted(maps.Keys(set))
	shown := names[:min(most, len(names))]
	for i, name := range shown {
		shown[i] = value(strconv.Quote(name)).String()
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
