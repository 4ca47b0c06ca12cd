package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"example.com/parley/internal/calllog"
)

// These limit what waits for a slow disk.
const (
	maxQueuedCalls = 1 << 14
	maxQueuedBytes = 64 << 20
)

// lineWriter writes a whole line or none of it.
type lineWriter interface {
	writeLine(line []byte) error
	Close() error
}

// appender writes calls to the log as they come, and makes no caller wait.
type appender struct {
	tally  *tally
	queue  chan queuedCall
	queued atomic.Int64 // bytes
	done   chan struct{}
}

// queuedCall has no line if it ends the queue.
type queuedCall struct {
	call calllog.Call
	line []byte
}

func newAppender(out lineWriter, t *tally) *appender {
	a := &appender{tally: t, queue: make(chan queuedCall, maxQueuedCalls), done: make(chan struct{})}
	go func() {
		defer close(a.done)
		for next := <-a.queue; next.line != nil; next = <-a.queue {
			t.add(next.call, diskError(out.writeLine(next.line)))
			a.queued.Add(-int64(len(next.line)))
		}
		if err := out.Close(); err != nil {
			t.warnOnce("close", diskError(err).Error())
		}
	}()
	return a
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the log could not be written (%w); free some space or choose another --output", err)
}

func (a *appender) append(call calllog.Call) {
	var line bytes.Buffer
	e := json.NewEncoder(&line)
	e.SetEscapeHTML(false)
	if e.Encode(call) != nil {
		a.tally.add(call, errRequest)
		return
	}
	call.Prompt, call.Reply = nil, nil
	if a.queued.Add(int64(line.Len())) <= maxQueuedBytes {
		select {
		case a.queue <- queuedCall{call, line.Bytes()}:
			return
		default:
		}
	}
	a.queued.Add(-int64(line.Len()))
	a.tally.add(call, errSlowDisk)
}

// close waits until the queue is written or the time is up.
func (a *appender) close(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	select {
	case a.queue <- queuedCall{}:
	case <-ctx.Done():
	}
	select {
	case <-a.done:
	case <-ctx.Done():
	}
}

// logFile is the log, which may also be a pipe or a device.
type logFile struct {
	*os.File
	appends, torn bool
}

func openLog(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --output", err)
	}
	f := &logFile{File: file}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = f.resume(info)
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%w; choose another --output", err)
	}
	return f, nil
}

// resume makes a file private and ready for the next line. It leaves alone a file that is not a recording.
func (f *logFile) resume(info fs.FileInfo) error {
	size := info.Size()
	head := make([]byte, min(size, 256))
	if _, err := f.ReadAt(head, 0); err != nil {
		return err
	}
	if size > 0 && !opensRecording(head) {
		return fmt.Errorf("%s exists and is not a log that parley record wrote", f.Name())
	}
	if err := f.Chmod(0o600); err != nil {
		return err
	}
	whole, err := f.endOfLastLine(size)
	if f.appends = whole > 0; err != nil || whole == size {
		return err
	}
	if json.NewDecoder(io.NewSectionReader(f, whole, size-whole)).Decode(new(json.RawMessage)) == nil {
		f.appends = true
		return f.writeLine([]byte("\n"))
	}
	f.torn = true
	return os.Truncate(f.Name(), whole) // Windows cannot truncate through a handle that appends.
}

// opensRecording reports whether head is how a line of the log starts: with a hashed id, and then a known field.
func opensRecording(head []byte) bool {
	const opening = `{"id":"0000000000000000","`
	for i, want := range []byte(opening)[:min(len(head), len(opening))] {
		if head[i] != want && (want != '0' || bytes.IndexByte([]byte("0123456789abcdef"), head[i]) < 0) {
			return false
		}
	}
	return bytes.Contains(head, []byte(`"start":"`)) || len(head) < 256 && !bytes.ContainsAny(head, "}\n")
}

// endOfLastLine returns the offset after the last newline, or 0.
func (f *logFile) endOfLastLine(size int64) (int64, error) {
	block := make([]byte, 64<<10)
	for end := size; end > 0; {
		start := max(0, end-int64(len(block)))
		if _, err := f.ReadAt(block[:end-start], start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:end-start], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

func (f *logFile) writeLine(line []byte) error {
	n, err := f.Write(line)
	if err != nil && n > 0 { // A part of a line would spoil the next one too.
		if info, statErr := f.Stat(); statErr == nil && info.Mode().IsRegular() {
			err = errors.Join(err, os.Truncate(f.Name(), info.Size()-int64(n)))
		}
	}
	return err
}
