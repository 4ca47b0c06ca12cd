package rows

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// eachLine calls use with each line that is not blank, as a record with the key text.
func eachLine(in io.Reader, use func(Record) error) (notes []string, err error) {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, headBytes), maxRecordBytes)
	var encoding textEncoding
	line := 1
	for ; scanner.Scan(); line++ {
		text, err := encoding.toUTF8(scanner.Text())
		if err == nil && strings.TrimSpace(text) != "" {
			err = use(Record{Line: line, Fields: []Field{NewField([]byte("text"), Quote(text))}})
		}
		if err != nil {
			return nil, AtLine(line, err)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, AtLine(line, errTooLong)
	}
	return append(encoding.notes(), "each line is read as one prompt"), scanner.Err()
}

// textEncoding tells UTF-8 from Windows-1252, in which Excel saves CSV. A file must keep to one of them.
type textEncoding struct{ isUTF8, isWindows bool }

func (e *textEncoding) toUTF8(text string) (string, error) {
	if utf8.ValidString(text) && !e.isWindows {
		e.isUTF8 = e.isUTF8 || utf8.RuneCountInString(text) < len(text)
		return text, nil
	}
	if e.isUTF8 || !isWestern(text) {
		return "", errNotUTF8
	}
	e.isWindows = true
	return charmap.Windows1252.NewDecoder().String(text)
}

// isWestern reports whether text is likely Windows-1252. Other alphabets show by long runs of bytes outside ASCII.
func isWestern(text string) bool {
	const longestRun = 3
	run, most := 0, 0
	for _, c := range []byte(text) {
		if run++; c < utf8.RuneSelf {
			run = 0
		}
		most = max(most, run)
		if run > longestRun || c == 0xff || charmap.Windows1252.DecodeByte(c) == utf8.RuneError { // utf16Reader writes 0xff
			return false
		}
	}
	return most == 0 || !utf8.ValidString(text)
}

func (e *textEncoding) notes() []string {
	if !e.isWindows {
		return nil
	}
	return []string{"the file is not UTF-8, so it is read as Windows-1252; if its letters come out wrong, save it as UTF-8"}
}
