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
type Options struct {
	Format        string           // one of Formats; "" guesses
	DelayPosition string           // whether a row's delay comes "before" or "after" it; "" goes by the file
	History       string           // whose replies enter the history, "live" or "recorded"; "" is live unless a session has tool calls
	CountTokens   func(string) int // measures recorded replies; nil is the embedded tokenizer
	KeepRows      bool             // makes Write give back a native file's own rows, key for key, at a cost in memory
	Stdin         io.Reader        // read when the path is "-"; nil is os.Stdin
}

// File is the Source that a file holds.
type File struct {
	Format  string   // what the file was read as, such as "native"
	Notes   []string // one-line remarks on how it was understood, for the user
	Skipped Skipped  // rows left out, such as failed requests; a note says so

	table *table
}

// Len returns the number of sessions.
func (f *File) Len() int { return f.table.sessions.len() }

// At builds session i. Sessions are in order of first appearance.
func (f *File) At(i int) Session { return f.table.session(i) }

// Open reads and checks the whole file at path. An error in it reads "path:line: cause; cure".
func Open(path string, o Options) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, locate(path, err)
	}
	defer func() { _ = in.Close() }()
	file, err := read(in, o)
	if err != nil {
		return nil, locate(path, err)
	}
	return file, nil
}

func read(in io.Reader, o Options) (*File, error) {
	var f *format
	var r reader
	var rec record
	t := newTable()
	err := eachLine(in, func(line int, text []byte) error {
		v, err := parse(text)
		if err != nil {
			return err
		}
		rec.line = line
		if rec.fields, err = v.appendFields(rec.fields[:0], "the line"); err != nil {
			return err
		}
		if r == nil {
			if o.Format != "" {
				if f, err = formatNamed(o.Format); err != nil {
					return err
				}
			} else if f = guessFormat(rec); f == nil {
				return unknownFormat(rec)
			}
			r = keepingRows(f.newReader(t, o), f, t, o)
		}
		return r.read(rec)
	})
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, errors.New(`the file has no turns; write one a line, such as {"input_length": 50}`)
	}
	notes, err := r.finish()
	if err != nil {
		return nil, err
	}
	notes = append(notes, applyHistory(t, o.History)...)
	t.finish()
	return &File{Format: f.name, Notes: notes, table: t}, nil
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
