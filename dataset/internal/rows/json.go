package rows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"
)

var (
	errNotUTF8 = errors.New("the line is not valid UTF-8; save the file again as UTF-8 text")
	errTooLong = fmt.Errorf("the row is longer than %d MiB; look for a missing quote or bracket, or split the row", maxRecordBytes>>20)
)

// eachObject calls use with each object of a JSON text: one a line, pretty-printed, or in one array.
// It holds one object at a time. A row that is a bare list of messages gets the key messages.
func eachObject(in io.Reader, use func(Record) error) error {
	s := splitter{line: 1, opener: '{'}
	in, err := s.findLists(in)
	if err != nil {
		return err
	}
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, headBytes), maxRecordBytes)
	scanner.Split(s.split)
	var r Record
	for scanner.Scan() {
		text := Value(scanner.Bytes())
		r.Line = s.start
		valid := json.Valid(text)
		if !valid {
			text = nullForNaN(text)
			valid = json.Valid(text)
		}
		if !valid || !utf8.Valid(text) {
			if scanner.Err() != nil { // a failed read cut the object short
				break
			}
			err := syntaxError(text, r.Line)
			if s.depth > 0 && !s.inArray && !bytes.ContainsRune(bytes.TrimSpace(text), '\n') && !scanner.Scan() && scanner.Err() == nil {
				return LastLineError{r.Line, err}
			}
			return err
		}
		var err error
		if s.opener == '[' {
			r.Fields = append(r.Fields[:0], NewField([]byte("messages"), text))
		} else {
			r.Fields, err = text.AppendFields(r.Fields[:0], "the row")
		}
		switch {
		case err != nil:
		case isColumns(r):
			err = eachRowOfColumns(r, use)
		default:
			err = use(r)
		}
		if err != nil {
			return AtLine(r.Line+linesBeforeError(text, err), err)
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return AtLine(s.start, errTooLong)
	case err != nil:
		return AtLine(s.line, err)
	case s.inArray:
		return AtLine(s.line, errors.New("bad JSON: the array is not closed, so the file may be cut short; end it with ]"))
	}
	return nil
}

// splitter finds where objects start and end. It keeps its place between calls, so that each byte is seen once.
type splitter struct {
	line, start       int // the current line, and the one where the latest object began
	inArray, hadArray bool
	opener            byte // of a row: { or [

	// Within an object:
	seen     int // bytes
	cutAt    int // the size at which to try cutSpans
	depth    int
	inString bool
	last     byte // the latest character outside strings that is not space
}

var (
	opensMessages = regexp.MustCompile(`^\s*\[\s*(\[\s*)?\{\s*"(role|content|from|value)"`)
	listAfterList = regexp.MustCompile(`\]\s*\n\[`)
)

// findLists looks for a file whose rows are lists of messages, one a line or in one array. It returns all of in.
func (s *splitter) findLists(in io.Reader) (io.Reader, error) {
	const mostBytes = 16 << 20 // of the first list
	in, head, err := peek(in)
	opening := opensMessages.FindSubmatch(head)
	if err != nil || opening == nil {
		return in, err
	}
	if len(opening[1]) > 0 {
		s.opener = '['
		return in, nil
	}
	if head, err = io.ReadAll(io.LimitReader(in, mostBytes)); listAfterList.Match(head) {
		s.opener, s.hadArray = '[', true
	}
	return io.MultiReader(bytes.NewReader(head), in), err
}

// split is a bufio.SplitFunc.
func (s *splitter) split(data []byte, atEOF bool) (advance int, object []byte, err error) {
	if s.seen == 0 {
		if advance, err = s.skip(data, atEOF); err != nil || advance == len(data) || data[advance] != s.opener {
			return advance, nil, err
		}
		s.start, s.depth, s.inString, s.last = s.line, 0, false, ','
		data, s.cutAt = data[advance:], cutBytes
	}
	end, err := s.scan(data)
	if end == 0 && atEOF {
		end = len(data)
	}
	if end == 0 && err == nil && len(data) >= s.cutAt {
		s.cutAt *= 2
		if part, next := cutSpans(data); part != nil {
			s.seen, s.line = 0, s.start+bytes.Count(part, []byte("\n"))
			return advance + next, part, nil
		}
	}
	if end == 0 || err != nil {
		return advance, nil, err
	}
	s.seen = 0
	return advance + end, data[:end], nil
}

// skip passes over what lies between objects.
func (s *splitter) skip(data []byte, atEOF bool) (int, error) {
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case s.line >= MaxLines:
			return 0, ErrTooManyLines
		case c == '[' && !s.hadArray && s.start == 0:
			s.inArray, s.hadArray = true, true
		case c == s.opener:
			return i, nil
		case c == '\n':
			s.line++
		case c == ' ' || c == '\r' || c == '\t' || c == ',':
		case c == ']' && s.inArray:
			s.inArray = false
		case !atEOF && !utf8.FullRune(data[i:]):
			return i, nil
		case bytes.HasPrefix(data[i:], []byte(byteOrderMark)): // of files that were joined
			i += len(byteOrderMark) - 1
		case c == '[':
			return 0, errors.New(`bad JSON: found a list where a row should start; write each row as an object, such as {"messages": […]} for a list of messages`)
		default:
			rest, _, _ := bytes.Cut(data[i:], []byte("\n"))
			return 0, fmt.Errorf("bad JSON: found %q where a row should start; write JSON objects, in { }, one a line or in one array",
				Value(bytes.TrimSpace(rest)).String())
		}
	}
	return len(data), nil
}

// scan returns the length of the object that data starts with, or 0 if it needs more.
// It ends a broken object at the first sign, so that it does not swallow the rows below.
func (s *splitter) scan(data []byte) (int, error) {
	i := s.seen
	for ; i < len(data); i++ {
		if s.inString {
			for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] != '\n' {
				i++
			}
			if i == len(data) {
				break
			}
			switch data[i] {
			case '"':
				s.inString = false
			case '\\':
				i++
			default:
				return i + 1, nil
			}
			continue
		}
		c := data[i]
		switch c {
		case '\n':
			s.line++
			continue
		case ' ', '\t', '\r':
			continue
		case '"':
			s.inString = true
		case '{', '[':
			if s.last != ',' && s.last != ':' && s.last != '[' {
				return i + 1, nil
			}
			if s.depth++; s.depth > maxDepth {
				return 0, fmt.Errorf("the JSON nests more than %d deep; flatten it", maxDepth)
			}
		case '}', ']':
			if s.depth--; s.depth == 0 {
				return i + 1, nil
			}
		}
		s.last = c
	}
	s.seen = i
	return 0, nil
}

var pythonValue = regexp.MustCompile(`^((Infinity|None|True|False)\b|'[^'\n]{0,40}')`)

// syntaxError explains what is wrong with text, which begins on line start.
func syntaxError(text []byte, start int) error {
	lineOf := func(i int) int { return start + bytes.Count(text[:i], []byte("\n")) }
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return AtLine(lineOf(i), errNotUTF8)
		}
		i += size
	}
	err, at := json.Unmarshal(text, new(json.RawMessage)), len(text)-1
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at = max(int(syntax.Offset)-1, 0)
	}
	before := bytes.TrimSpace(text[:at])
	if line := lineOf(at); line > start && lineOf(len(before)) == start && text[at] == '{' {
		return AtLine(start, errors.New("bad JSON: the object is not closed before the next begins; complete it, and end it with }"))
	}
	if word := pythonValue.Find(text[at:]); word != nil {
		return AtLine(lineOf(at), fmt.Errorf("bad JSON: %s is Python's spelling; write null for an absent value, true or false, and strings in double quotes", word))
	}
	if text[at] <= ' ' {
		at = len(before)
	}
	return AtLine(lineOf(at), fmt.Errorf("bad JSON: %w; check the quotes, commas and brackets near %q",
		err, bytes.ToValidUTF8(text[max(at-20, 0):min(at+10, len(text))], nil)))
}
