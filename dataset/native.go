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

// nativeReader reads rows of one turn each, Parley's or AIPerf's.
type nativeReader struct {
	table      *table
	options    Options
	times      timestamps
	body       []field         // the current row's fields for the request body
	bodyKeys   map[string]bool // of the whole file
	overruled  map[string]bool // keys that gave way to the run's settings
	checked    map[string]bool // the keys that checkBodyKey has passed
	lastExtra  string
	hasDelay   bool
	isAIPerf   bool
	isMooncake bool
	resets     int    // rows with parley.reset
	rewritten  bool   // some row would not mean the same in a native file read with no options
	chats      *chats // reads messages, once a row has them
}

// nativeRow is a row being read. Its think holds its own delay, until placeDelays.
type nativeRow struct {
	row
	id       []byte
	aiperf   aiperfInput
	timeUnit timeUnit
}

func newNativeReader(t *table, o Options) reader { return newFlatReader(t, o) }

func newFlatReader(t *table, o Options) *nativeReader {
	return &nativeReader{
		table: t, options: o, times: newTimestamps(o, inMillis),
		bodyKeys: map[string]bool{}, overruled: map[string]bool{}, checked: map[string]bool{},
	}
}

func (n *nativeReader) finish() ([]string, error) {
	if n.options.Format != "native" {
		if err := checkStarts(n.table); err != nil {
			return nil, err
		}
	}
	if n.isConvertedTrace() {
		n.times.own = cmp.Or(n.times.own, inMillis)
	}
	notes, err := n.times.resolve(&n.table.rows)
	if err != nil {
		return nil, err
	}
	delayNotes, err := n.placeDelays()
	notes = append(notes, delayNotes...)
	if n.table.delaysBefore = n.isAIPerf; n.isAIPerf || n.rewritten || needsTimeUnit(earliestTime(&n.table.rows)) {
		n.table.kept = nil // as they stand, the rows would not read back the same
	}
	if count := repeatedOpenings(n.table); count > 0 {
		notes = append(notes, fmt.Sprintf("turns whose hash_ids start as those of the turn before, and are sent on top of its history: %d; "+
			"if each row is a whole prompt, give --input-format mooncake", count))
	}
	if len(n.bodyKeys) > 0 {
		notes = append(notes, "these keys go into the request body: "+listNames(n.bodyKeys))
	}
	if len(n.overruled) > 0 {
		notes = append(notes, overruledNote+": "+listNames(n.overruled))
	}
	if n.chats != nil && len(n.chats.ignored) > 0 {
		notes = append(notes, "these keys of messages are ignored: "+listNames(n.chats.ignored))
	}
	return notes, err
}

// isConvertedTrace recognises a trace in whole seconds, such as BurstGPT's, that was converted before there was
// parley.time_unit. If it starts 11 to 47 days in, its milliseconds would be taken for Unix seconds.
func (n *nativeReader) isConvertedTrace() bool {
	if u, _ := unixUnit(n.times.earliest.whole); u != inSeconds || n.times.fractions || n.resets < n.table.rows.len() {
		return false
	}
	for stamp := range n.times.all.all() {
		if stamp.whole%1000 != 0 {
			return false
		}
	}
	return true
}

func (n *nativeReader) read(rec record) error {
	r, err := n.readRow(rec)
	if err != nil {
		return err
	}
	if first := n.table.add(r.id, r.row); !first && r.more != nil && r.more.think != nil {
		return errors.New("parley.think is for a session's first row; give the row before this one a delay instead")
	}
	return nil
}

func (n *nativeReader) readRow(rec record) (r nativeRow, err error) {
	r.row = row{line: int32(rec.line), think: unset, at: unset}
	n.body = n.body[:0]
	known := false
	for _, f := range rec.fields {
		isNative, err := n.readField(&r, f)
		if err != nil {
			return r, err
		}
		known = known || isNative
	}
	if !known {
		return r, fmt.Errorf("the row has no key that Parley knows (found: %s); give each turn text or input_length", rec.keyList())
	}
	if r.reset {
		n.resets++
	}
	if err := n.takeTimeUnit(r.timeUnit); err != nil {
		return r, err
	}
	if err := r.check(int32(n.options.BlockSize)); err != nil {
		return r, err
	}
	if err := r.aiperf.apply(&r.row); err != nil {
		return r, err
	}
	n.rewritten = n.rewritten || n.options.BlockSize != 0 && r.blockSize != 0
	n.hasDelay = n.hasDelay || r.think != unset
	r.extra, err = n.extra()
	return r, err
}

// takeTimeUnit takes a row's parley.time_unit, if it has one, for the whole file.
func (n *nativeReader) takeTimeUnit(u timeUnit) error {
	switch own := n.times.own; {
	case u == timeUnit{}:
		return nil
	case own != timeUnit{} && own != u:
		return fmt.Errorf("parley.time_unit is %s, but was %s before; write all times in one unit", u.name, own.name)
	}
	n.times.own, n.rewritten = u, true
	return nil
}

func (n *nativeReader) readField(r *nativeRow, f field) (isNative bool, err error) {
	switch string(f.folded) {
	case "session_id", "delay", "input_length", "output_length", "text", "text_input", "hash_ids", "parley":
		if !f.isNull() {
			err = r.set(f)
		}
	case "timestamp":
		if !f.isNull() {
			r.at, err = n.times.read(f.value, "timestamp", int(r.line))
		}
	case "role", "texts", "messages":
		if !f.isNull() {
			err = n.readAIPerfField(&r.aiperf, f)
		}
	case "extra":
		if !f.isNull() {
			n.body, err = f.appendFields(n.body, "extra")
		}
	default:
		return false, n.readBodyField(f)
	}
	return true, err
}

func (n *nativeReader) readBodyField(f field) error {
	if f.isNull() {
		return nil
	}
	if isTypeTag(f) {
		n.rewritten, n.isAIPerf = true, n.isAIPerf || f.plain() == "mooncake_trace"
		return nil
	}
	if !n.checked[string(f.folded)] {
		if err := checkBodyKey(f); err != nil {
			return err
		}
		n.checked[f.key()] = true
	}
	n.body = append(n.body, f)
	return nil
}

func (r *nativeRow) set(f field) (err error) {
	switch string(f.folded) {
	case "session_id":
		r.id, err = f.id("session_id")
	case "delay":
		r.think, err = f.duration("delay")
	case "input_length":
		r.input, err = f.tokens("input_length")
	case "output_length":
		r.output, err = f.tokens("output_length")
	case "text", "text_input":
		err = r.setText(f)
	case "hash_ids":
		r.blocks, err = list(f.value, "hash_ids", blockKey)
	case "parley":
		r.more, r.timeUnit, err = readAdditions(f.value)
		r.absorbAdditions()
	}
	return err
}

func (r *nativeRow) setText(f field) error {
	text, err := f.text("text")
	if text != "" && r.text != "" {
		return errors.New("the row has both text and text_input; keep one")
	}
	r.text = cmp.Or(text, r.text)
	return err
}

// blockKey reads a hash id: an integer of 64 bits, signed or not.
func blockKey(v value) (uint64, error) {
	v = v.unquoted().whole()
	id, err := strconv.ParseUint(string(v), 10, 64)
	if err != nil {
		var signed int64
		signed, err = strconv.ParseInt(string(v), 10, 64)
		id = uint64(signed)
	}
	if err != nil {
		return 0, fmt.Errorf("hash_ids holds %v; write whole numbers of at most 64 bits", v)
	}
	if id == blockMask {
		return 0, fmt.Errorf("hash_ids holds %v, which is reserved; use another id", v)
	}
	return id ^ blockMask, nil
}

// check refuses fields that contradict each other. The block size is the user's, or 0.
func (r *nativeRow) check(blockSize int32) error {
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
	r.blockSize = blockSize
	return r.fitBlocks()
}

// fitBlocks checks that the input ends in the last block. With no length given, it fills them all.
func (r *nativeRow) fitBlocks() error {
	size := int64(cmp.Or(r.blockSize, blockTokens))
	most := int64(len(r.blocks)) * size
	if r.input == 0 && most > maxTokens {
		return fmt.Errorf("hash_ids has %d ids; keep a turn within %d tokens", len(r.blocks), maxTokens)
	}
	r.input = cmp.Or(r.input, int32(most))
	if input := int64(r.input); input > most || input <= most-size {
		return fmt.Errorf("input_length is %d, but hash_ids covers %d to %d tokens; %s", input, most-size+1, most, r.blockCure())
	}
	return nil
}

// extra returns the current line's body fields as an object.
func (n *nativeReader) extra() (string, error) {
	if n.isAIPerf || n.isMooncake { // only a native row can overrule the run
		n.body = slices.DeleteFunc(n.body, func(f field) bool {
			if !isRunKey(string(f.folded)) {
				return false
			}
			n.overruled[f.key()] = true
			return true
		})
	}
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
