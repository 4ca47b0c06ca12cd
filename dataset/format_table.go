package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// tableReader reads a table with column names of its own. Its first row shows whether a row is a request,
// a prompt, a message or a conversation, and format_table_rows.go has a reader for each.
type tableReader struct {
	table   *table
	options Options
	paths   columnPaths
	rows    reader

	cells   cells            // of the current row
	found   [meanings]bool   // some row has the column
	source  [meanings]string // the column that was read for each meaning
	used    map[string]bool  // the keys of all the columns that were read
	columns map[string]bool  // the names of all columns
	unit    rows.TimeUnit    // of times that are numbers
}

// matchesTable accepts a row with a usual name for its prompt, unless another format reads it whole.
func matchesTable(r rows.Record) bool {
	c, _ := columnPaths{}.find(r)
	isRefused := func(f rows.Field) bool { // by the native reader
		_, isUsual := usualColumns[f.Key()]
		return isUsual && !f.IsNull() && !isNativeKey(f) && f.Key() != "messages" && checkBodyKey(f) != nil
	}
	switch {
	case !c.has(textColumn, messagesColumn, promptTokensColumn) && !r.Has("input_length"):
		return false
	case r.HasAny("parley", "texts"), matchesBatch(r), matchesShareGPT(r), matchesMTBench(r):
		return false
	case matchesFlatMessages(r):
		return c.filled(sessionColumn) && !r.HasAny("conversation_id", "session_id") && !r.HasAny(parentKeys...)
	case matchesMooncakeTrace(r), matchesNative(r):
		return slices.ContainsFunc(r.Fields, isRefused)
	case matchesMessages(r):
		items := r.List("messages").Items()
		return logKey(r) != "" && len(items) > 0 && roleNamed(items[len(items)-1].Member("role").Plain()) != "assistant"
	}
	return true
}

func newTableReader(t *table, o Options) reader {
	paths, _ := parseColumns(o.Columns) // Options.check has passed them
	unit, _ := rows.TimeUnitNamed(o.TimeUnit)
	return &tableReader{table: t, options: o, paths: paths, unit: unit, used: map[string]bool{}, columns: map[string]bool{}}
}

func (t *tableReader) read(r rows.Record) (err error) {
	if t.rows == nil && t.paths[textColumn]+t.paths[messagesColumn] == "" && matchesRequests(r) {
		t.readBodies()
	}
	if t.cells, err = t.paths.find(r); err != nil {
		return err
	}
	for m := range meanings {
		t.found[m] = t.found[m] || t.cells.has(m)
	}
	for _, f := range r.Fields {
		if !t.columns[string(f.Name)] {
			t.columns[string(f.Name)] = true
		}
	}
	if t.rows == nil {
		if t.rows, err = t.chooseReader(r); err != nil {
			return err
		}
	}
	return t.rows.read(r)
}

func (t *tableReader) chooseReader(first rows.Record) (reader, error) {
	c := &t.cells
	for _, m := range []meaning{roleColumn, textColumn, messagesColumn, promptTokensColumn} {
		if t.paths[m] != "" && !c.has(m) {
			return nil, t.missingColumn(m)
		}
	}
	switch {
	case c.has(textColumn) && (t.paths[roleColumn] != "" || roleNamed(c[roleColumn].Plain()) != ""):
		return messageRows{t, newFlatMessagesReader(t.table, t.options)}, nil
	case c.has(messagesColumn) && !c.has(timeColumn, latencyColumn, promptTokensColumn) && logKey(first) == "":
		b := newChatBuilder(t.table, t.options)
		return conversationRows{t, &conversationReader{chatBuilder: b, keys: []string{"messages"}, list: b.messages, guessed: true}}, nil
	case c.has(messagesColumn), c.has(promptTokensColumn) && (!c.has(textColumn) || c.has(timeColumn, sessionColumn)):
		if first.Has("input_length") && len(t.paths) == 0 {
			return nil, fmt.Errorf("the row has both input_length, which is the new text, and the whole prompt; remove one, or give %s", columnsHint(c))
		}
		return newLogReader(t.table, t.options, requestRows{t}), nil
	case c.has(textColumn) || first.Has("input_length"):
		return &promptRows{tableReader: t, turns: newTurnReader(t.table, t.options)}, nil
	}
	return nil, unknownColumns(first, c)
}

func (t *tableReader) missingColumn(m meaning) error {
	return fmt.Errorf("--columns has %s=%s, but the file has no such column; its columns are %s",
		columnNames[m].key, t.paths[m], strings.Join(slices.Sorted(maps.Keys(t.columns)), ", "))
}

// cell returns the current row's value for m, unless it is absent or null, and counts the column as read.
func (t *tableReader) cell(m meaning) (v rows.Value, name string, ok bool) {
	if !t.cells.filled(m) {
		return nil, "", false
	}
	if f := t.cells[m]; t.source[m] != string(f.Name) {
		t.source[m] = string(f.Name)
		outer, _, _ := strings.Cut(f.Key(), ".")
		t.used[f.Key()], t.used[outer] = true, true
	}
	return t.cells[m].Value, t.source[m], true
}

// other is cell for a column that has only one name.
func (t *tableReader) other(r rows.Record, key string) (rows.Value, bool) {
	v, ok := r.Get(key)
	if ok {
		t.used[key] = true
	}
	return v, ok
}

func (t *tableReader) session() (string, error) {
	v, name, ok := t.cell(sessionColumn)
	if !ok || string(v) == `""` {
		return "", nil
	}
	id, err := v.ID(name)
	return string(id), err
}

func (t *tableReader) tokens(m meaning) (int, error) {
	v, name, ok := t.cell(m)
	if !ok {
		return 0, nil
	}
	n, err := v.Tokens(name)
	return int(n), err
}

// time returns the zero time if the row has none. Numbers that are no Unix times need a unit, from the user or the column's name.
func (t *tableReader) time(m meaning) (time.Time, error) {
	v, name, ok := t.cell(m)
	if !ok {
		return time.Time{}, nil
	}
	stamp, isDate, err := v.Timestamp(name)
	if err != nil || isDate {
		return time.Unix(stamp.Whole, int64(stamp.Billionths)), err
	}
	unix, isUnix := rows.UnixUnit(stamp.Whole)
	t.unit = cmp.Or(t.unit, unix, unitInName(name))
	switch {
	case t.unit == rows.TimeUnit{}:
		return time.Time{}, v.Errorf("%s is %v, which is neither a date nor a Unix time; give its unit with --time-unit", name, v)
	case isUnix && unix != t.unit && t.options.TimeUnit == "", stamp.Whole > int64(rows.MaxMillis*time.Millisecond/t.unit.Length):
		return time.Time{}, v.Errorf("%s is %v, which is too far off for %s; write all times in one unit, and name it with --time-unit", name, v, t.unit.Plural)
	}
	return time.Unix(0, int64(stamp.In(t.unit))), nil
}

// unitInName returns the unit with which a column's name ends, if any.
func unitInName(name string) rows.TimeUnit {
	name = foldName(name)
	suffix := strings.Trim(name[strings.LastIndexAny(name, "_.")+1:], "()")
	if suffix == "sec" || suffix == "seconds" {
		return rows.Seconds
	}
	unit, _ := rows.TimeUnitNamed(suffix)
	return unit
}

func (t *tableReader) finish() ([]string, error) {
	var pairs []string
	for m := range meanings {
		if t.paths[m] != "" && !t.found[m] {
			return nil, t.missingColumn(m)
		}
		if t.source[m] != "" {
			pairs = append(pairs, columnNames[m].key+"="+t.source[m])
		}
	}
	note := "the columns are read as " + cmp.Or(strings.Join(pairs, ", "), "their names say")
	if t.unit != (rows.TimeUnit{}) {
		note += "; times are in " + t.unit.Plural
	}
	maps.DeleteFunc(t.columns, func(name string, _ bool) bool { return t.used[foldName(name)] })
	if len(t.columns) > 0 {
		note = noteNames(nil, note+"; these are ignored unless --columns names them", t.columns)[0]
	}
	notes, err := t.rows.finish()
	return append([]string{note}, notes...), err
}
