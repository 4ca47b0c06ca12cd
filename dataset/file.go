package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
)

// Limits on a file, far above real use.
const (
	maxLineBytes = 256 << 20
	maxLines     = math.MaxInt32
	maxTokens    = 100_000_000
	maxBlocks    = maxTokens / blockTokens
	maxMillis    = 9_000_000_000_000 // about the most that a time.Duration holds
)

// Options says how to read a file. The zero value suits most files.
type Options struct{}

// File is the Source that a file holds.
type File struct {
	Format string   // what the file was read as, such as "native"
	Notes  []string // one-line remarks on how it was understood, for the user

	table *table
}

// Len returns the number of sessions.
func (f *File) Len() int { return len(f.table.sessions) }

// At builds session i. Sessions are in order of first appearance.
func (f *File) At(i int) Session { return f.table.session(i) }

// Open reads and checks the whole file at path. An error in it reads "path:line: cause; cure".
func Open(path string, _ Options) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, locate(path, err)
	}
	defer func() { _ = in.Close() }()
	file, err := readNative(in)
	if err != nil {
		return nil, locate(path, err)
	}
	return file, nil
}

// lineError is a fault on one line of a file.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.err) }

// locate puts the file's name before err.
func locate(path string, err error) error {
	if _, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%w", path, err)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w; give the path of a readable file", path, pathErr.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// eachLine calls use with each line that is not blank, trimmed. The bytes are valid only during the call.
func eachLine(in io.Reader, use func(line int, text []byte) error) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	line := 1
	for ; scanner.Scan(); line++ {
		if line == maxLines {
			return lineError{line, errors.New("the file has too many lines; split it")}
		}
		text := scanner.Bytes()
		if line == 1 {
			text = bytes.TrimPrefix(text, []byte("\ufeff"))
		}
		if text = bytes.TrimSpace(text); len(text) == 0 {
			continue
		}
		if err := use(line, text); err != nil {
			return lineError{line, err}
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return lineError{line, fmt.Errorf("the line is longer than %d MiB; put one turn on each line", maxLineBytes>>20)}
	}
	return scanner.Err()
}
