package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// loader passes the records of one file, or of a folder's files, to one reader.
type loader struct {
	options Options
	table   *table
	format  *format
	reader  reader
	notes   []string
	isCSV   bool
	held    []record // the first records, while they fit two formats
	size    footprint

	files    []loadedFile
	lastLine int // of the latest record
}

// loadedFile is a file whose lines are numbered from offset + 1, so that a line names a place in a whole folder.
type loadedFile struct {
	path   string
	offset int
}

func newLoader(o Options) (l *loader, err error) {
	l = &loader{options: o, table: newTable()}
	if o.Format != "" {
		l.format, err = formatNamed(o.Format)
	}
	if !slices.Contains([]string{"", "before", "after"}, o.DelayPosition) {
		err = fmt.Errorf("--delay-position %q is unknown; use before or after", o.DelayPosition)
	}
	if !slices.Contains([]string{"", "live", "recorded"}, o.History) {
		err = fmt.Errorf("--history %q is unknown; use live or recorded", o.History)
	}
	return l, cmp.Or(err, checkTraceOptions(o))
}

// readPath reads a file, a folder, or standard input.
func (l *loader) readPath(path string) error {
	if path == "" {
		return errors.New("the file's name is empty; give a path, or - for standard input")
	}
	if path == "-" {
		return l.read(stdinName, cmp.Or[io.Reader](l.options.Stdin, os.Stdin))
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return l.readFile(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return locate(path, err)
	}
	others := map[string]bool{}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case entry.IsDir() || !isDataName(name):
			others[name] = true
		default:
			if err := l.readFile(filepath.Join(path, name)); err != nil {
				return err
			}
		}
	}
	if len(l.files) == 0 {
		return locate(path, errors.New("the folder has no .json, .jsonl, .csv or .tsv file; give one that has, or a file"))
	}
	if len(others) > 0 {
		l.notes = append(l.notes, "left out of the folder, as they are not .json, .jsonl, .csv or .tsv files: "+listNames(others))
	}
	return nil
}

const stdinName = "stdin"

func isDataName(name string) bool {
	ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return slices.Contains([]string{".json", ".jsonl", ".ndjson", ".csv", ".tsv"}, ext)
}

func (l *loader) readFile(path string) error {
	in, err := os.Open(path)
	if err != nil {
		return locate(path, err)
	}
	defer func() { _ = in.Close() }()
	return l.read(path, in)
}

func (l *loader) read(path string, in io.Reader) error {
	offset := l.lastLine
	l.files = append(l.files, loadedFile{path, offset})
	isCSV, notes, err := eachRecord(l.size.watch(in), func(r record) error {
		if r.line += offset; r.line >= maxLines {
			return errTooManyLines
		}
		l.lastLine = r.line
		err := l.take(r)
		if placed, ok := errors.AsType[lineError](err); ok {
			return l.place(placed)
		}
		return err
	})
	switch {
	case err != nil:
		return locate(path, err)
	case l.lastLine == offset:
		return locate(path, errNoTurns)
	}
	for _, note := range notes {
		if !slices.Contains(l.notes, note) {
			l.notes = append(l.notes, note)
		}
	}
	l.isCSV = isCSV
	return nil
}

var errNoTurns = errors.New(`the file has no turns; write one a line, such as {"input_length": 50}`)

// maxHeld is how many records may go by before the format is settled.
const maxHeld = 100

func (l *loader) take(r record) error {
	if l.format == nil {
		if isTurnOrMessage(r) && len(l.held) < maxHeld {
			l.held = append(l.held, r.clone())
			return nil
		}
		if err := l.settleFormat(r); err != nil {
			return err
		}
	}
	switch {
	case l.options.Format != "":
	case !l.format.matches(r):
		if other := guessFormat(r); other != nil && !l.format.admits(other, r) {
			return fmt.Errorf("the row looks like the format %s (keys found: %s), but those before it are %s; "+
				"keep one format to a file, or name it with --input-format", other.name, r.keyList(), l.format.name)
		}
	}
	if l.reader == nil {
		l.reader = keepingRows(l.format.newReader(l.table, l.options), l.format, l.table, l.options)
	}
	if err := l.reader.read(r); err != nil {
		return err
	}
	return l.size.check(l.table, l.options.MaxMemory)
}

// settleFormat takes the format from r, and reads the records that were held back.
func (l *loader) settleFormat(r record) error {
	if err := checkNotColumns(r); err != nil {
		return lineError{r.line, err}
	}
	if l.format = guessFormat(r); l.format == nil {
		return lineError{r.line, unknownFormat(r)}
	}
	for _, held := range l.held {
		if err := l.take(held); err != nil {
			return lineError{held.line, err}
		}
	}
	l.held = nil
	return nil
}

func (l *loader) finish(path string) (*File, error) {
	if path == "-" {
		path = stdinName
	}
	var notes []string
	var err error
	if l.format == nil {
		err = l.settleFormat(l.held[0])
	}
	if err == nil {
		notes, err = l.reader.finish()
	}
	if placed, ok := errors.AsType[lineError](err); ok {
		return nil, l.place(placed)
	}
	if err == nil && l.table.rows.len() == 0 {
		err = errNoTurns
	}
	if err != nil {
		return nil, locate(path, err)
	}
	notes = append(notes, applyHistory(l.table, l.options.History)...)
	notes = append(notes, unusedTraceOptions(l.table, l.options)...)
	if l.options.DelayPosition != "" && !slices.Contains([]string{"native", "multi_turn", "mooncake_trace", "mooncake"}, l.format.name) {
		notes = append(notes, "--delay-position has no effect: the format "+l.format.name+" has no delay")
	}
	if l.table.delaysBefore && l.format.name == "native" && l.options.Format == "" {
		if l.format, err = formatNamed("mooncake_trace"); err != nil {
			return nil, err
		}
	}
	about := l.format.about
	if l.isCSV && !strings.Contains(about, "CSV") {
		about += ", in CSV"
	}
	return &File{Format: l.format.name, About: about, Notes: append(l.notes, notes...), Skipped: l.table.skipped, table: l.table}, nil
}

// place finds the file of a line that is counted through all the files.
func (l *loader) place(e lineError) error {
	f := l.files[0]
	for _, next := range l.files {
		if next.offset < e.line {
			f = next
		}
	}
	return placedError{fmt.Errorf("%s:%d: %w", f.path, e.line-f.offset, e.err)}
}

// lineError is a fault on one line of a file.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.err) }
func (e lineError) Unwrap() error { return e.err }

// placedError is a fault that names its file and line already.
type placedError struct{ error }

// locate puts the file's name before err.
func locate(path string, err error) error {
	if placed, ok := errors.AsType[placedError](err); ok {
		return placed.error
	}
	if _, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%w", path, err)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w; give the path of a readable file", path, pathErr.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
