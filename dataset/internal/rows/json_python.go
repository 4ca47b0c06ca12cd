package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// This file reads what Python's json module and pandas write by default.

// nullForNaN returns text with null for each NaN outside its strings.
func nullForNaN(text []byte) []byte {
	out, inString := make([]byte, 0, len(text)), false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\' && i+1 < len(text):
			out = append(out, c)
			i++
		case c == '"':
			inString = !inString
		case !inString && bytes.HasPrefix(text[i:], []byte("NaN")):
			out = append(out, "null"...)
			i += len("NaN") - 1
			continue
		}
		out = append(out, text[i])
	}
	return out
}

// isColumns reports whether r is a whole table: an object of columns, each an object of cells by row number.
func isColumns(r Record) bool {
	isColumn := func(f Field) bool {
		if f.Value[0] == '{' {
			for key := range f.Children() {
				return IsDigits(key.Plain())
			}
		}
		return false
	}
	return len(r.Fields) > 0 && !slices.ContainsFunc(r.Fields, func(f Field) bool { return !isColumn(f) })
}

// eachRowOfColumns calls use with each row of a table that isColumns accepts.
func eachRowOfColumns(table Record, use func(Record) error) error {
	columns := make([][]Value, len(table.Fields)) // row numbers and cells, alternately
	for i, f := range table.Fields {
		columns[i] = slices.Collect(f.Children())
		if len(columns[i]) != len(columns[0]) {
			return errUnevenColumns
		}
	}
	r := Record{Line: table.Line, Fields: slices.Clone(table.Fields)}
	for at := 0; at < len(columns[0]); at += 2 {
		for i, cells := range columns {
			if !bytes.Equal(cells[at], columns[0][at]) {
				return errUnevenColumns
			}
			r.Fields[i].Value = cells[at+1]
		}
		if err := use(r); err != nil {
			return fmt.Errorf("row %s: %w", columns[0][at].Plain(), err)
		}
	}
	return nil
}

var errUnevenColumns = errors.New(`the file is one object of columns, whose rows differ; save it with to_json(orient="records", lines=True)`)
