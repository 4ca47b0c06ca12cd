package rows

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// columnKind says how far the cells of a column are interpreted, since CSV has no types.
type columnKind int

const (
	anyColumn  columnKind = iota
	textColumn            // kept exactly, even "42"
	idColumn              // "1,5" is a name
)

func (h Hints) kindOfColumn(key []byte) columnKind {
	switch name := string(key); {
	case slices.Contains(h.TextColumns, name):
		return textColumn
	case strings.HasSuffix(name, "_id") || slices.Contains(h.IDColumns, name):
		return idColumn
	}
	return anyColumn
}

var totalLabel = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum):?\s*$`)

// appendCell appends cell as a JSON value.
func (l csvLayout) appendCell(b []byte, cell string, kind columnKind) []byte {
	if kind != textColumn {
		cell = strings.TrimSpace(cell)
	}
	switch {
	case cell == "":
		return append(b, "null"...)
	case kind == textColumn:
	case kind == idColumn:
		if isJSONNumber(cell) {
			return append(b, cell...)
		}
	case cell[0] == '[' || cell[0] == '{':
		if json.Valid([]byte(cell)) {
			return append(b, cell...)
		}
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") || strings.EqualFold(cell, "null"):
		return append(b, strings.ToLower(cell)...)
	default:
		if number, ok := l.number(cell); ok {
			return append(b, number...)
		}
	}
	quoted, _ := json.Marshal(cell) // a string always encodes
	if l.isAmbiguous(cell) && kind == anyColumn {
		// Escaped, so that it does not pass for a number in quotes either.
		quoted = bytes.Replace(quoted, []byte("."), []byte(`\u002e`), 1)
	}
	return append(b, quoted...)
}

// number returns cell as a JSON number, if it can be only one.
func (l csvLayout) number(cell string) (string, bool) {
	if IsDigits(cell) && cell[0] != '0' {
		return cell, true
	}
	if l.isAmbiguous(cell) {
		return "", false
	}
	if l.decimal == ',' || strings.Contains(cell, ",") && decimalMark(cell) == ',' {
		if number, ok := plainNumber(cell, ','); ok {
			return number, true
		}
	}
	return plainNumber(cell, '.')
}

// ambiguousNumber matches a number whose mark may set off either thousands or decimals.
var ambiguousNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)

// isAmbiguous reports whether cell is like 1,234 in a file that does not show its decimal mark.
// A point is taken for one, except between semicolons, which go with decimal commas.
func (l csvLayout) isAmbiguous(cell string) bool {
	return l.decimal == 0 && (l.delimiter == ';' || strings.Contains(cell, ",")) && ambiguousNumber.MatchString(cell)
}

// decimalMark returns the only decimal mark with which cell is a number, or 0.
func decimalMark(cell string) byte {
	_, withPoint := plainNumber(cell, '.')
	_, withComma := plainNumber(cell, ',')
	switch {
	case withPoint == withComma:
		return 0
	case withPoint:
		return '.'
	}
	return ','
}

var (
	pointNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([,' \x{a0}\x{202f}’]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([.' \x{a0}\x{202f}’]\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)
)

// plainNumber rewrites a number that has the given decimal mark, and perhaps groups of thousands, as JSON.
func plainNumber(cell string, decimal rune) (string, bool) {
	if strings.Contains(cell, ":") { // a time of day, which every row of a trace may have, is slow to fail the pattern
		return "", false
	}
	if decimal == '.' && isJSONNumber(cell) {
		return cell, true
	}
	pattern := pointNumber
	if decimal == ',' {
		pattern = commaNumber
	}
	if !pattern.MatchString(cell) {
		return "", false
	}
	number := strings.Map(func(r rune) rune {
		switch {
		case r == decimal:
			return '.'
		case strings.ContainsRune("0123456789eE-", r):
			return r
		}
		return -1
	}, cell)
	for len(number) > 1 && number[0] == '0' && IsDigits(number[1:2]) {
		number = number[1:]
	}
	return number, isJSONNumber(number)
}

func isJSONNumber(s string) bool {
	return s != "" && (s[0] == '-' || IsDigits(s[:1])) && IsDigits(s[len(s)-1:]) && !strings.Contains(s, ":") && json.Valid([]byte(s))
}

func IsDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
