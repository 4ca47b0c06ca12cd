package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// flushDelay is the longest that a record waits in memory.
const flushDelay = 500 * time.Millisecond

// Writer appends the records of a run to its folder.
type Writer struct {
	dir string
	run Run

	mu      sync.Mutex
	turns   *lineFile
	text    *lineFile // opened at the start, while file descriptors are to be had
	hasText bool
	timer   *time.Timer // nil while no record waits
	err     error       // the first failed write
}

// Create makes dir and starts a run in it. It refuses a folder that already holds one.
func Create(dir string, run Run) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for _, name := range []string{runfolder.RunFile, runfolder.TurnsFile, runfolder.TextFile, runfolder.ServerFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, fmt.Errorf("%s already holds a run: move it away, or choose another folder", dir)
		}
	}
	turns, err := createLineFile(filepath.Join(dir, runfolder.TurnsFile))
	if err != nil {
		return nil, err
	}
	run.Format = Format
	text, err := createLineFile(filepath.Join(dir, runfolder.TextFile))
	if err != nil {
		turns.discard()
		return nil, err
	}
	if err := writeRun(dir, run); err != nil {
		turns.discard()
		text.discard()
		return nil, err
	}
	return &Writer{dir: dir, run: run, turns: turns, text: text}, nil
}

// Add appends a record, which reaches its file within a second.
// Once a write has failed, Add and Close return that error.
func (w *Writer) Add(r session.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && w.run.Format == Format && roleOf(&r) == subAgentTurn {
		// The new format is saved before the record, so that it holds for a killed run too.
		if w.run.Format = formatWithSubAgents; !w.moved() {
			w.err = writeRun(w.dir, w.run)
		}
	}
	if w.err != nil {
		return w.err
	}
	w.err = w.turns.encoder.Encode(&r)
	if w.err == nil && r.Text != nil {
		w.hasText = true
		w.err = w.text.encoder.Encode(&textLine{r.Session, r.SessionID, r.Turn, *r.Text})
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(flushDelay, w.flush)
	}
	return w.err
}

// textLine is a line of text.jsonl.
type textLine struct {
	Session   int    `json:"session"`
	SessionID string `json:"session_id"`
	Turn      int    `json:"turn"`
	session.Text
}

func (w *Writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	w.err = cmp.Or(w.err, w.turns.flush(), w.text.flush())
}

// SetQueued sets Run.Queued, which Close saves.
func (w *Writer) SetQueued(sessions int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Queued = sessions
}

// SetStart sets Run.StartedAt, which Close saves.
func (w *Writer) SetStart(at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.StartedAt = at
}

// ErrMoved is wrapped by Close if the folder was moved away during the run, as a rerun does where it cannot see that this run is live.
var ErrMoved = errors.New("the folder was moved or removed during the run, as by a rerun; look for its records in .previous")

// moved reports whether the folder's path now leads to another run's records, or to none.
func (w *Writer) moved() bool {
	ours, err := w.turns.file.Stat()
	if err != nil {
		return false
	}
	there, err := os.Stat(w.turns.file.Name())
	return errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(ours, there)
}

// Close ends the run; stopped says why it ended early, or is empty.
// A run that lost records to a failed write gets no end time, so it reads as incomplete.
func (w *Writer) Close(stopped string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	moved := w.moved()
	err := cmp.Or(w.err, w.turns.close(), w.text.close())
	w.err = fmt.Errorf("the run in %s: %w", w.dir, os.ErrClosed)
	if moved {
		return fmt.Errorf("%s: %w", w.dir, ErrMoved)
	}
	if !w.hasText {
		w.text.discard()
	}
	w.run.Stopped = stopped
	if err == nil {
		w.run.EndedAt = new(time.Now().UTC())
	}
	return cmp.Or(err, writeRun(w.dir, w.run))
}

// lineFile is a buffered JSONL file.
type lineFile struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *json.Encoder
}

func createLineFile(path string) (*lineFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return &lineFile{file, buffer, encoder}, nil
}

func (f *lineFile) flush() error { return f.buffer.Flush() }

func (f *lineFile) close() error { return cmp.Or(f.buffer.Flush(), f.file.Close()) }

func (f *lineFile) discard() {
	_ = f.file.Close()
	_ = os.Remove(f.file.Name())
}
