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

	"example.com/parley/dataset/internal/rows"
)

// loader passes the records of one file, or of a folder's files, to one reader.
type loader struct {
	options  Options
	columns  columnPaths
	table    *table
	format   *format
	reader   reader
	notes    []string
	isCSV    bool
	buffered []rows.Record // the first records, while they fit two formats
	memory   memoryUse

	files    []loadedFile
	lastLine int // of the latest record
}

// loadedFile is a file whose lines are numbered from offset + 1, so that a line names a place in a whole folder.
type loadedFile struct {
	path   string
	offset int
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
		if err := l.readFile(path); err != nil {
			return err
		}
		return l.readSubAgents(path)
	}
	if found, err := l.readTranscripts(path); found {
		return err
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
		return locate(path, errors.New("the folder has no .json, .jsonl, .csv, .tsv or .parquet file; give one that has, or a file"))
	}
	l.notes = noteNames(l.notes, "left out of the folder, as they are not .json, .jsonl, .csv, .tsv or .parquet files", others)
	return nil
}

const stdinName = "stdin"

func isDataName(name string) bool {
	ext := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst"))
	return slices.Contains([]string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"}, ext)
}

func (l *loader) readFile(path string) error {
	in, err := os.Open(path)
	if err != nil {
		return locate(path, err)
	}
	defer func() { _ = in.Close() }()
	l.table.pictures.folder = filepath.Dir(path)
	return l.read(path, in)
}

func (l *loader) read(path string, in io.Reader) error {
	offset := l.lastLine
	l.files = append(l.files, loadedFile{path, offset})
	hints := l.columns.csvHints()
	hints.MayBeLines = len(l.columns) == 0 && strings.Contains(strings.ToLower(filepath.Base(path))+".", ".txt.")
	isCSV, notes, err := rows.Read(l.memory.watch(in), hints, func(r rows.Record) error {
		if r.Line += offset; r.Line >= rows.MaxLines {
			return rows.ErrTooManyLines
		}
		l.lastLine = r.Line
		err := l.readRecord(r)
		if located, ok := errors.AsType[rows.LineError](err); ok {
			return l.locateLine(located)
		}
		return err
	})
	switch torn, isTorn := errors.AsType[rows.LastLineError](err); {
	case isTorn && (readsLog(l.reader) || l.format.isTranscript()):
		notes = append(notes, fmt.Sprintf("left out %s:%d, a last line that was not written in full", path, torn.Line))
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
	l.isCSV = isCSV && !hints.MayBeLines
	return nil
}

var errNoTurns = errors.New(`the file has no turns; write one a line, such as {"input_length": 50}`)

// maxBuffered is how many records may go by before the format is chosen.
const maxBuffered = 100

// readRecord passes r to the format's reader, once the format is known.
func (l *loader) readRecord(r rows.Record) error {
	if l.format == nil {
		if (isTurnOrMessage(r) || mayBeDAG(r) || isTranscriptRow(r) && guessFormat(r) == nil) && len(l.buffered) < maxBuffered {
			l.buffered = append(l.buffered, r.Clone())
			return nil
		}
		if err := l.detectFormat(r); err != nil {
			return err
		}
	}
	if l.options.Format == "" && l.format.name != "table" && !l.format.matches(r) {
		if other := guessFormat(r); other != nil && !l.format.allows(other, r) {
			return fmt.Errorf("the row looks like the format %s (keys found: %s), but those before it are %s; "+
				"keep one format to a file, or name it with --input-format", other.name, r.KeyList(), l.format.name)
		}
	}
	if l.reader == nil {
		l.reader = l.format.newReader(l.table, l.options)
	}
	if err := l.reader.read(r); err != nil {
		return err
	}
	if l.options.KeepRows && l.format.name == "native" && l.options.DelayPosition != "before" {
		l.table.originals = append(l.table.originals, originalRow(r))
	}
	return l.memory.check(l.table, l.options.MaxMemory)
}

// detectFormat takes the format from r, and reads the records that were buffered.
func (l *loader) detectFormat(r rows.Record) error {
	if l.format = guessFormat(r); l.format == nil {
		return rows.AtLine(r.Line, unknownFormat(r))
	}
	for _, earlier := range l.buffered {
		if err := l.readRecord(earlier); err != nil {
			return rows.AtLine(earlier.Line, err)
		}
	}
	l.buffered = nil
	return nil
}

// finish follows the last record, and returns the file.
func (l *loader) finish(path string) (*File, error) {
	if path == "-" {
		path = stdinName
	}
	var notes []string
	var err error
	if l.format == nil {
		err = l.detectFormat(l.buffered[0])
	}
	if err == nil {
		notes, err = l.reader.finish()
	}
	if located, ok := errors.AsType[rows.LineError](err); ok {
		return nil, l.locateLine(located)
	}
	if err == nil && l.table.rows.len() == 0 {
		err = errNoTurns
	}
	if err != nil {
		return nil, locate(path, err)
	}
	notes = append(notes, applyHistory(l.table, l.options.History)...)
	notes = append(notes, l.unusedOptions()...)
	if l.table.delaysBefore && l.format.name == "native" && l.options.Format == "" {
		if l.format, err = formatNamed("mooncake_trace"); err != nil {
			return nil, err
		}
	}
	about := l.format.about
	if l.isCSV && !strings.Contains(about, "CSV") {
		about += ", in CSV"
	}
	return &File{Format: l.format.name, About: about, Notes: append(l.notes, notes...), Skipped: l.table.skipped, Logged: l.table.logged, table: l.table}, nil
}

// locateLine finds the file of a line that is counted through all the files.
func (l *loader) locateLine(e rows.LineError) error {
	f := l.files[0]
	for _, next := range l.files {
		if next.offset < e.Line {
			f = next
		}
	}
	return locatedError{fmt.Errorf("%s:%d: %w", f.path, e.Line-f.offset, e.Err)}
}

// locatedError is an error that names its file and line already.
type locatedError struct{ error }

// locate puts the file's name before err.
func locate(path string, err error) error {
	if located, ok := errors.AsType[locatedError](err); ok {
		return located.error
	}
	if _, ok := errors.AsType[rows.LineError](err); ok {
		return fmt.Errorf("%s:%w", path, err)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w; give the path of a readable file", path, pathErr.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// unusedOptions returns a note for each option that had no effect on the file.
func (l *loader) unusedOptions() (notes []string) {
	o, t := l.options, l.table
	if o.TimeUnit != "" && earliestTime(&t.rows) == unset {
		notes = append(notes, "--time-unit has no effect: the file has no timestamps, and delays keep their unit")
	}
	if o.BlockSize != 0 && !t.anyRow(func(r *row) bool { return len(r.blocks) > 0 && int(r.blockSize) == o.BlockSize }) {
		notes = append(notes, "--block-size has no effect: the file has no hash_ids, or gives their size itself")
	}
	if o.DelayPosition != "" && !t.allowsDelays {
		notes = append(notes, "--delay-position has no effect: the format "+l.format.name+" has no delay")
	}
	return notes
}
