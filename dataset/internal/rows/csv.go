package rows

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Hints is what the caller knows about columns. CSV needs it, as it marks neither its header nor its types.
type Hints struct {
	MatchesFormat func(header Record) bool // the header is that of a known format
	IsInput       func(column Field) bool  // the column has a name that other tools give to a prompt
	TextColumns   []string                 // the keys whose cells are text even if they look like numbers
	IDColumns     []string                 // the same for ids, beside those that end in _id
	MayBeLines    bool                     // a file that is no table holds a text in each line
}

// csvLayout is how a table was saved.
type csvLayout struct {
	Hints
	delimiter rune
	line      int // of the header
	header    []string
	below     []byte // the first lines under it
	known     bool   // some format matches the header
	decimal   byte   // the decimal mark, or 0 if the file does not show it
}

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

func newCSVReader(in io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = delimiter, -1, true
	return r
}

// findLayout picks the header: the first line that some format matches, or else the first that heads a table,
// or else the first that names a prompt. It leaves the header nil if there is none.
func findLayout(head []byte, h Hints) csvLayout {
	var known, table, named csvLayout
	for line, rest := 1, head; line <= maxTitleLines && len(rest) > 0 && !known.known; line++ {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte("\n"))
		for _, delimiter := range ",;\t|" {
			cells, err := newCSVReader(bytes.NewReader(text), delimiter).Read()
			if err != nil || isBlank(cells) {
				continue
			}
			l := csvLayout{Hints: h, delimiter: delimiter, line: line, header: cells, below: rest[:bytes.LastIndexByte(rest, '\n')+1]}
			switch l.known = l.isKnownHeader(); {
			case l.known && len(cells) > len(known.header):
				known = l
			case (table.header == nil || table.line == line && len(cells) > len(table.header)) && l.headsTable():
				table = l
			case (named.header == nil || named.line == line && len(cells) > len(named.header)) && l.namesPrompt():
				named = l
			}
		}
	}
	// A row of data may hold a word such as "text". Then the table above it is no title.
	inTable := table.header != nil && table.line < known.line && (table.delimiter != known.delimiter || table.namesPrompt())
	if !known.known || inTable {
		known = table
	}
	if known.header == nil || !known.known && named.header != nil && named.line < known.line && !known.namesPrompt() {
		known = named
	}
	known.decimal = known.findDecimalMark()
	return known
}

// headsTable reports whether the rows below have as many cells as the header, which has several.
func (l csvLayout) headsTable() bool {
	if isBlank(l.header[1:]) {
		return false
	}
	r := newCSVReader(bytes.NewReader(l.below), l.delimiter)
	for n := 0; n < maxTitleLines; n++ {
		cells, err := r.Read()
		if err != nil {
			return n > 0 || l.line == 1
		}
		if len(cells) != len(l.header) && !isBlank(cells) {
			return false
		}
	}
	return true
}

// namesPrompt reports whether a column has a name that other tools give to their input.
func (l csvLayout) namesPrompt() bool {
	return slices.ContainsFunc(l.header, func(name string) bool { return l.IsInput(NewField([]byte(name), Value("1"))) })
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (l csvLayout) isKnownHeader() bool {
	var r Record
	for _, cell := range l.header {
		if _, ok := plainNumber(strings.TrimSpace(cell), '.'); ok {
			return false
		}
		r.Fields = append(r.Fields, NewField([]byte(strings.TrimSpace(cell)), Value("1")))
	}
	return l.MatchesFormat(r)
}

// findDecimalMark looks through rows for a number that can be read in only one way.
func (l csvLayout) findDecimalMark() byte {
	r := newCSVReader(bytes.NewReader(l.below), l.delimiter)
	for {
		cells, err := r.Read()
		if err != nil {
			return 0
		}
		for i, cell := range cells[:min(len(cells), len(l.header))] {
			if mark := decimalMark(strings.TrimSpace(cell)); mark != 0 && l.kindOfColumn(fold([]byte(l.header[i]))) == anyColumn {
				return mark
			}
		}
	}
}

// eachCSVRow calls use with each row under the header. The text in starts with head.
func eachCSVRow(in io.Reader, head []byte, h Hints, use func(Record) error) (notes []string, err error) {
	t := csvTable{csvLayout: findLayout(head, h)}
	if isTable := t.known || t.line == 1 && (t.delimiter == '\t' || t.namesPrompt()) && (len(t.header) == 1 || t.headsTable()); h.MayBeLines && !isTable {
		return eachLine(in, use)
	}
	if t.header == nil {
		return nil, AtLine(1, errors.New("the file is neither JSON nor CSV with a header; "+
			`start a table with a row of column names, or if each line is a prompt, end the file's name in .txt`))
	}
	if err := t.nameColumns(); err != nil {
		return nil, AtLine(t.line, err)
	}
	above, start := t.titleOf(head)
	if above > 0 {
		notes = append(notes, fmt.Sprintf("the header is on line %d; the lines above it are taken for a title", t.line))
	}
	if _, err := io.CopyN(io.Discard, in, int64(start)); err != nil {
		return nil, err
	}
	t.known = t.known || t.namesPrompt()
	err = t.eachRow(in, use)
	return append(notes, t.encoding.notes()...), err
}

// titleOf returns how many lines above the header hold something, and where the header starts.
func (l csvLayout) titleOf(head []byte) (filled, start int) {
	for _, text := range bytes.SplitAfterN(head, []byte("\n"), l.line)[:l.line-1] {
		if len(bytes.Trim(text, " \r\n\""+string(l.delimiter))) > 0 {
			filled++
		}
		start += len(text)
	}
	return filled, start
}

// csvTable turns rows into records.
type csvTable struct {
	csvLayout
	columns  []column
	width    int // up to the last column with a name
	values   []byte
	record   Record
	encoding textEncoding
}

type column struct {
	Field
	kind columnKind
}

func (t *csvTable) nameColumns() error {
	var named []Field
	for i, name := range t.header {
		name, err := t.encoding.toUTF8(name)
		if err != nil {
			return err
		}
		f := NewField([]byte(strings.TrimSpace(name)), nil)
		t.columns = append(t.columns, column{f, t.kindOfColumn(f.Folded)})
		if len(f.Name) > 0 {
			named, t.width = append(named, f), i+1
		}
	}
	if name, found := RepeatedName(named); found {
		return fmt.Errorf("the column %q appears twice; keep one", name)
	}
	return nil
}

func (t *csvTable) eachRow(in io.Reader, use func(Record) error) error {
	limited := &rowLimit{in: in, delimiter: []byte{byte(t.delimiter)}}
	r := newCSVReader(limited, t.delimiter)
	for line, isHeader := t.line, true; ; isHeader = false {
		limited.bytes, limited.delimiters = 0, 0
		cells, err := r.Read()
		if len(cells) > 0 {
			line, _ = r.FieldPos(0)
			line += t.line - 1
		}
		parseErr, isBroken := errors.AsType[*csv.ParseError](err)
		switch {
		case limited.err != nil:
			return AtLine(line, limited.err)
		case errors.Is(err, io.EOF):
			return nil
		case isBroken:
			return AtLine(parseErr.StartLine+t.line-1,
				fmt.Errorf(`bad CSV: %w; put the whole cell in quotes, and write each " in it as ""`, parseErr.Err))
		case line >= MaxLines:
			err = ErrTooManyLines
		case err != nil, isHeader, isBlank(cells):
		case t.width > 1 && slices.Equal(cells, t.header): // of files that were joined
		default:
			t.record.Line = line
			if err = t.fill(cells); err == nil {
				err = use(t.record)
			}
		}
		if err != nil {
			return AtLine(line, err)
		}
	}
}

// rowLimit stops a row that is too long or has too many cells, before the CSV reader holds all of it.
type rowLimit struct {
	in                io.Reader
	delimiter         []byte
	bytes, delimiters int // of the current row
	err               error
}

func (l *rowLimit) Read(p []byte) (int, error) {
	switch {
	case l.bytes >= maxRecordBytes:
		l.err = errTooLong
	case l.delimiters > maxDelimiters:
		l.err = fmt.Errorf("the row has more than %d of %q; look for a missing quote or line end, or split the row", maxDelimiters, l.delimiter)
	}
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.in.Read(p)
	l.bytes, l.delimiters = l.bytes+n, l.delimiters+bytes.Count(p[:n], l.delimiter)
	return n, err
}

// fill makes cells the current record.
func (t *csvTable) fill(cells []string) error {
	t.values, t.record.Fields = t.values[:0], t.record.Fields[:0]
	if t.known && len(cells) < t.width {
		return fmt.Errorf("the row fills %d of the header's %d columns; add the missing cells, even if empty, or remove the row", len(cells), t.width)
	}
	if t.columns[0].kind != textColumn && totalLabel.MatchString(cells[0]) {
		return fmt.Errorf("the row %q looks like a sum of the others; remove it", cells[0])
	}
	for i, cell := range cells {
		cell, err := t.encoding.toUTF8(cell)
		if err != nil {
			return err
		}
		if i >= len(t.columns) || len(t.columns[i].Name) == 0 {
			// A first column of numbers with no name is the index that pandas and R write.
			if cell = strings.TrimSpace(cell); cell == "" || i == 0 && IsDigits(cell) {
				continue
			}
			return fmt.Errorf("cell %d (%q) has no column name; name the column, or put quotes around a cell that holds %q",
				i+1, Value(cell).String(), t.delimiter)
		}
		f, start := t.columns[i].Field, len(t.values)
		t.values = t.appendCell(t.values, cell, t.columns[i].kind)
		f.Value = t.values[start:]
		t.record.Fields = append(t.record.Fields, f)
	}
	return nil
}
