package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// csvLayout is how a table was saved.
type csvLayout struct {
	delimiter rune
	line      int // of the header
	header    []string
	known     bool // some format matches the header
	decimal   byte // the decimal mark, or 0 if the file does not show it
}

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

func newCSVReader(in io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = delimiter, -1, true
	return r
}

// findLayout picks the header: the first line that some format matches, or else the widest.
func findLayout(head []byte) csvLayout {
	best := csvLayout{delimiter: ','}
	var below []byte
	for line, rest := 1, head; line <= maxTitleLines && len(rest) > 0 && !best.known; line++ {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte("\n"))
		for _, delimiter := range ",;\t|" {
			cells, err := newCSVReader(bytes.NewReader(text), delimiter).Read()
			if err != nil || isBlank(cells) {
				continue
			}
			known := isKnownHeader(cells)
			if known && !best.known || known == best.known && len(cells) > len(best.header) {
				best, below = csvLayout{delimiter: delimiter, line: line, header: cells, known: known}, rest
			}
		}
	}
	best.decimal = best.findDecimalMark(below)
	return best
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func isKnownHeader(cells []string) bool {
	var r record
	for _, cell := range cells {
		if _, ok := plainNumber(strings.TrimSpace(cell), '.'); ok {
			return false
		}
		r.fields = append(r.fields, newField([]byte(strings.TrimSpace(cell)), value("1")))
	}
	return guessFormat(r) != nil
}

// findDecimalMark looks through rows for a number that can be read in only one way.
func (l csvLayout) findDecimalMark(rows []byte) byte {
	r := newCSVReader(bytes.NewReader(rows[:bytes.LastIndexByte(rows, '\n')+1]), l.delimiter)
	for {
		cells, err := r.Read()
		if err != nil {
			return 0
		}
		for i, cell := range cells[:min(len(cells), len(l.header))] {
			if mark := decimalMark(strings.TrimSpace(cell)); mark != 0 && kindOfColumn(fold([]byte(l.header[i]))) == anyColumn {
				return mark
			}
		}
	}
}

// eachCSVRow calls use with each row under the header. The text in starts with head.
func eachCSVRow(in io.Reader, head []byte, use func(record) error) (notes []string, err error) {
	t := csvTable{csvLayout: findLayout(head)}
	if t.header == nil {
		return nil, lineError{1, errors.New("the file is neither JSON nor CSV with a header; start it with a row of column names")}
	}
	if err := t.nameColumns(); err != nil {
		return nil, lineError{t.line, err}
	}
	above, start := t.titleOf(head)
	if above > 0 {
		notes = append(notes, fmt.Sprintf("the header is on line %d; the lines above it are taken for a title", t.line))
	}
	if _, err := io.CopyN(io.Discard, in, int64(start)); err != nil {
		return nil, err
	}
	return notes, t.eachRow(in, use)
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
	columns []column
	width   int // up to the last column with a name
	values  []byte
	record  record
}

type column struct {
	field
	kind columnKind
}

func (t *csvTable) nameColumns() error {
	var named []field
	for i, name := range t.header {
		if !utf8.ValidString(name) {
			return errNotUTF8
		}
		f := newField([]byte(strings.TrimSpace(name)), nil)
		t.columns = append(t.columns, column{f, kindOfColumn(f.folded)})
		if len(f.name) > 0 {
			named, t.width = append(named, f), i+1
		}
	}
	if name, found := repeatedName(named); found {
		return fmt.Errorf("the column %q appears twice; keep one", name)
	}
	return nil
}

func (t *csvTable) eachRow(in io.Reader, use func(record) error) error {
	limited := &io.LimitedReader{R: in}
	r := newCSVReader(limited, t.delimiter)
	for line, isHeader := t.line, true; ; isHeader = false {
		limited.N = maxRecordBytes
		cells, err := r.Read()
		if len(cells) > 0 {
			line, _ = r.FieldPos(0)
			line += t.line - 1
		}
		parseErr, isBroken := errors.AsType[*csv.ParseError](err)
		switch {
		case limited.N == 0:
			return lineError{line, errTooLong}
		case errors.Is(err, io.EOF):
			return nil
		case isBroken:
			return lineError{parseErr.StartLine + t.line - 1,
				fmt.Errorf(`bad CSV: %w; put the whole cell in quotes, and write each " in it as ""`, parseErr.Err)}
		case line >= maxLines:
			err = errTooManyLines
		case err != nil, isHeader, isBlank(cells):
		case t.width > 1 && slices.Equal(cells, t.header): // of files that were joined
		default:
			t.record.line = line
			if err = t.fill(cells); err == nil {
				err = use(t.record)
			}
		}
		if err != nil {
			return lineError{line, err}
		}
	}
}

// fill makes cells the current record.
func (t *csvTable) fill(cells []string) error {
	t.values, t.record.fields = t.values[:0], t.record.fields[:0]
	if t.known && len(cells) < t.width {
		return fmt.Errorf("the row fills %d of the header's %d columns; add the missing cells, even if empty, or remove the row", len(cells), t.width)
	}
	if t.columns[0].kind != textColumn && totalLabel.MatchString(cells[0]) {
		return fmt.Errorf("the row %q looks like a sum of the others; remove it", cells[0])
	}
	for i, cell := range cells {
		if !utf8.ValidString(cell) {
			return errNotUTF8
		}
		if i >= len(t.columns) || len(t.columns[i].name) == 0 {
			// A first column of numbers with no name is the index that pandas and R write.
			if cell = strings.TrimSpace(cell); cell == "" || i == 0 && isDigits(cell) {
				continue
			}
			return fmt.Errorf("cell %d (%q) has no column name; name the column, or put quotes around a cell that holds %q",
				i+1, value(cell).String(), t.delimiter)
		}
		f, start := t.columns[i].field, len(t.values)
		t.values = t.appendCell(t.values, cell, t.columns[i].kind)
		f.value = t.values[start:]
		t.record.fields = append(t.record.fields, f)
	}
	return nil
}
