package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// nativeReader reads rows of one turn each, Parley's or AIPerf's.
type nativeReader struct {
	table      *table
	options    Options
	times      timestamps
	blockSize  blockSizeGuess
	body       []rows.Field    // the current row's fields for the request body
	bodyKeys   map[string]bool // of the whole file
	overridden map[string]bool // keys that gave way to the run's settings
	checked    map[string]bool // the keys that checkBodyKey has passed
	lastExtra  string
	hasDelay   bool
	isAIPerf   bool
	isMooncake bool
	resets     int          // rows with parley.reset
	rewritten  bool         // some row would not mean the same in a native file read with no options
	chats      *chatBuilder // reads messages, once a row has them
}

// nativeRow is a row being read. Its think holds its own delay, until placeDelays.
type nativeRow struct {
	row
	id       []byte
	aiperf   aiperfInput
	pictures []Picture
	timeUnit rows.TimeUnit
}

func newNativeReader(t *table, o Options) reader { return newTurnReader(t, o) }

// newTurnReader returns the reader that the native, Mooncake and AIPerf formats share.
func newTurnReader(t *table, o Options) *nativeReader {
	t.allowsDelays = true
	return &nativeReader{
		table: t, options: o, times: newTimestamps(o, rows.Milliseconds),
		bodyKeys: map[string]bool{}, overridden: map[string]bool{}, checked: map[string]bool{},
	}
}

func (n *nativeReader) finish() ([]string, error) {
	blockNotes, err := n.blockSize.apply(n.table)
	if err != nil {
		return nil, err
	}
	if err := n.table.resolveLinks(); err != nil {
		return nil, err
	}
	if n.options.Format != "native" {
		if err := checkStarts(n.table); err != nil {
			return nil, err
		}
	}
	if n.isConvertedTrace() {
		n.times.declared = cmp.Or(n.times.declared, rows.Milliseconds)
	}
	notes, err := n.times.resolve(&n.table.rows)
	if err != nil {
		return nil, err
	}
	delayNotes, err := n.placeDelays()
	notes = slices.Concat(blockNotes, notes, delayNotes)
	if n.table.delaysBefore = n.isAIPerf; n.isAIPerf || n.rewritten || needsTimeUnit(earliestTime(&n.table.rows)) {
		n.table.originals = nil // as they stand, the rows would not read back the same
	}
	if count := countRepeatedPrefixes(n.table); count > 0 {
		notes = append(notes, fmt.Sprintf("turns whose hash_ids start as those of the turn before, and are sent on top of its history: %d; "+
			"if each row is a whole prompt, give --input-format mooncake", count))
	}
	notes = noteNames(notes, "these keys go into the request body", n.bodyKeys)
	notes = noteNames(notes, overriddenNote, n.overridden)
	if n.chats != nil {
		notes = noteNames(notes, "these keys of messages are ignored", n.chats.ignored)
	}
	return notes, err
}

// isConvertedTrace recognizes a trace in whole seconds, such as BurstGPT's, that was converted before there was
// parley.time_unit. If it starts 11 to 47 days in, its milliseconds would be taken for Unix seconds.
func (n *nativeReader) isConvertedTrace() bool {
	if u, _ := rows.UnixUnit(n.times.earliest.Whole); u != rows.Seconds || n.times.fractions || n.resets < n.table.rows.len() {
		return false
	}
	for stamp := range n.times.all.all() {
		if stamp.Whole%1000 != 0 {
			return false
		}
	}
	return true
}

func (n *nativeReader) read(rec rows.Record) error {
	r, err := n.readRow(rec)
	if err != nil {
		return err
	}
	if first := n.table.add(r.id, r.row); !first && r.details != nil && r.details.think != nil {
		return errors.New("parley.think is for a session's first row; give the row before this one a delay instead")
	}
	return nil
}

func (n *nativeReader) readRow(rec rows.Record) (r nativeRow, err error) {
	r.row = row{line: int32(rec.Line), think: unset, at: unset}
	n.body = n.body[:0]
	known := false
	for _, f := range rec.Fields {
		isNative, err := n.readField(&r, f)
		if err != nil {
			return r, err
		}
		known = known || isNative
	}
	if !known {
		return r, fmt.Errorf("the row has no key that Parley knows (found: %s); give each turn text or input_length", rec.KeyList())
	}
	if r.reset {
		n.resets++
	}
	if err := n.takeTimeUnit(r.timeUnit); err != nil {
		return r, err
	}
	if err := r.check(int32(n.options.BlockSize), &n.blockSize); err != nil {
		return r, err
	}
	if err := r.aiperf.apply(&r.row); err != nil {
		return r, err
	}
	if err := r.addPictures(r.pictures); err != nil {
		return r, err
	}
	n.rewritten = n.rewritten || n.options.BlockSize != 0 && r.blockSize != 0
	n.hasDelay = n.hasDelay || r.think != unset
	r.extra, err = n.extra()
	return r, err
}

// takeTimeUnit takes a row's parley.time_unit, if it has one, for the whole file.
func (n *nativeReader) takeTimeUnit(u rows.TimeUnit) error {
	switch own := n.times.declared; {
	case u == rows.TimeUnit{}:
		return nil
	case own != rows.TimeUnit{} && own != u:
		return fmt.Errorf("parley.time_unit is %s, but was %s before; write all times in one unit", u.Name, own.Name)
	}
	n.times.declared, n.rewritten = u, true
	return nil
}

func (n *nativeReader) readField(r *nativeRow, f rows.Field) (isNative bool, err error) {
	if f.IsNull() {
		return isNativeKey(f) || f.Key() == "messages", nil
	}
	switch string(f.Folded) {
	case "session_id":
		r.id, err = f.ID("session_id")
	case "delay":
		r.think, err = f.Duration("delay")
	case "timestamp":
		r.at, err = n.times.read(f.Value, "timestamp", int(r.line))
	case "input_length":
		r.input, err = f.Tokens("input_length")
	case "output_length":
		r.output, err = f.Tokens("output_length")
	case "text", "text_input":
		err = r.setText(f)
	case "hash_ids":
		r.blocks, err = rows.List(f.Value, "hash_ids", blockKey)
	case "parley":
		r.details, r.timeUnit, err = readParleyKey(f.Value)
		n.table.hasLinks = n.table.hasLinks || r.details.links != nil
		r.inlineDetails()
	case "role", "texts", "messages":
		err = n.readAIPerfField(&r.aiperf, f)
	case "image", "images":
		var pictures []Picture
		pictures, err = n.table.pictures.read(f.Value, f.Key())
		r.pictures, n.rewritten = append(r.pictures, pictures...), true
	case "extra":
		n.body, err = f.AppendFields(n.body, "extra")
	default:
		return false, n.readBodyField(f)
	}
	return true, err
}

func (n *nativeReader) readBodyField(f rows.Field) error {
	if isTypeTag(f) {
		n.rewritten, n.isAIPerf = true, n.isAIPerf || f.Plain() == "mooncake_trace"
		return nil
	}
	if !n.checked[string(f.Folded)] {
		if err := checkBodyKey(f); err != nil {
			return err
		}
		n.checked[f.Key()] = true
	}
	n.body = append(n.body, f)
	return nil
}

func (r *nativeRow) setText(f rows.Field) error {
	text, err := f.Text("text")
	if text != "" && r.text != "" {
		return errors.New("the row has both text and text_input; keep one")
	}
	r.text = cmp.Or(text, r.text)
	return err
}

// check refuses fields that contradict each other. The block size is the user's, or 0.
func (r *nativeRow) check(blockSize int32, guess *blockSizeGuess) error {
	if details := r.details; details != nil {
		if details.messages != nil && (r.text != "" || r.input != 0 || len(r.blocks) != 0 || details.system != "" || details.prefix != nil) {
			return errors.New("parley.messages is the turn's whole input; " +
				"remove text, input_length, hash_ids, parley.system and parley.prefix from this row")
		}
		if details.noDelay && r.think != unset {
			return errors.New("the row has both delay and parley.no_delay; keep one")
		}
	}
	if r.text != "" || len(r.blocks) == 0 {
		r.blocks = nil
		return nil
	}
	if blockSize == 0 && r.blockSize == 0 && r.aiperf.role == "" {
		return guess.fit(&r.row)
	}
	return r.fitBlocks(blockSize)
}

// extra returns the current line's body fields as an object.
func (n *nativeReader) extra() (string, error) {
	if n.isAIPerf || n.isMooncake { // only a native row can override the run
		n.body = slices.DeleteFunc(n.body, func(f rows.Field) bool {
			if !isRunKey(string(f.Folded)) {
				return false
			}
			n.overridden[f.Key()] = true
			return true
		})
	}
	if len(n.body) == 0 {
		return "", nil
	}
	if name, found := rows.RepeatedName(n.body); found {
		return "", fmt.Errorf("the key %q appears twice, in the row and under extra; keep one", name)
	}
	for _, f := range n.body {
		if !n.bodyKeys[string(f.Name)] { // a lookup does not allocate, but an assignment does
			n.bodyKeys[string(f.Name)] = true
		}
	}
	// Rows often repeat their fields, tools above all, and can then share one copy.
	if extra := rows.Object(n.body); string(extra) != n.lastExtra {
		n.lastExtra = string(extra)
	}
	return n.lastExtra, nil
}

// matchesNative accepts a row that has a native key, or a misspelt one, and nothing of another format.
// A session_id is enough only if no unknown key might hold the input.
func matchesNative(r rows.Record) bool {
	found, inSession, unknown := false, false, false
	for i := range r.Fields {
		switch f := &r.Fields[i]; string(f.Folded) {
		case "session_id": // logs have one too
			inSession = true
		case "delay", "input_length", "output_length", "text", "text_input", "texts", "hash_ids", "parley", "extra":
			found = true
		case "timestamp": // too common to go by, unless it is all there is
			found = found || len(r.Fields) == 1
		default:
			if isOtherFormatKey(*f) {
				return false
			}
			unknown = unknown || !f.IsNull() && !isRequestKey(f.Key()) && !isTypeTag(*f) && intendedKey(f.Key()) == ""
		}
	}
	return found || inSession && !unknown || r.HasAny(mediaKeys...) ||
		slices.ContainsFunc(r.Fields, func(f rows.Field) bool { return isMisspeltLongKey(f.Key()) })
}
