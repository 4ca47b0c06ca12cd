package dataset

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// This file finds the transcripts of coding agents and exports of traces, which lie in subfolders and among files of other kinds.

// isTranscript reports whether f is the format of a coding agent's transcripts. It may be nil.
func (f *format) isTranscript() bool {
	return f != nil && (f.name == "claude_code" || f.name == "codex")
}

// usesSubfolders reports whether the writers of f spread one log over subfolders. It may be nil.
func (f *format) usesSubfolders() bool {
	return f.isTranscript() || f != nil && (f.name == "otel" || f.name == "langfuse")
}

// readTranscripts reads the transcripts or traces in a folder and its subfolders. It reads nothing if there are none,
// or if the folder itself holds a file of another format.
func (l *loader) readTranscripts(folder string) (found bool, err error) {
	if l.format != nil && !l.format.usesSubfolders() {
		return false, nil
	}
	entries, _ := os.ReadDir(folder) // The caller reports a folder that cannot be read.
	for _, e := range entries {
		if name := e.Name(); !e.IsDir() && isDataName(name) && !isSideFile(name) {
			if f, _ := peekFormat(filepath.Join(folder, name)); !f.usesSubfolders() && (f != nil || !strings.Contains(name, "json")) {
				return false, nil
			}
		}
	}
	var paths []string
	var first *format
	var unreadable error
	others := map[string]bool{}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, e fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		switch {
		case err != nil:
			unreadable = locate(path, err)
		case name != "." && isSideFile(e.Name()) && e.IsDir():
			return fs.SkipDir
		case !e.IsDir() && !isSideFile(e.Name()) && isDataName(name):
			// A damaged file of JSON lines is read, so that its error is not hidden.
			if f, err := peekFormat(path); f.usesSubfolders() || err != nil && strings.Contains(e.Name(), ".jsonl") {
				paths, first = append(paths, path), cmp.Or(first, f)
			} else {
				others[name] = true
			}
		}
		return nil
	})
	if first == nil {
		return false, nil
	}
	l.format = cmp.Or(l.format, first)
	if unreadable != nil {
		return true, unreadable
	}
	for _, path := range paths {
		if err := l.readFile(path); err != nil {
			return true, err
		}
	}
	l.notes = noteNames(l.notes, "left out of the folder, as they are not transcripts or traces", others)
	return true, nil
}

// readSubAgents reads the folder in which Claude Code keeps the sub-agents of the transcript at path.
func (l *loader) readSubAgents(path string) error {
	stem, _, _ := strings.Cut(filepath.Base(path), ".json")
	folder, before := filepath.Join(filepath.Dir(path), stem, "subagents"), len(l.files)
	if !l.format.isTranscript() {
		return nil
	}
	_, err := l.readTranscripts(folder)
	l.notes = noteCount(l.notes, "sub-agents' files that were read from "+folder, len(l.files)-before)
	return err
}

func isSideFile(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".meta.json") || name == "tool-results"
}

// peekFormat returns the format of the first record in a file that has one, or nil.
func peekFormat(path string) (f *format, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // A pipe can be read only once.
		return nil, err
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	enough, seen := errors.New("enough records"), 0
	_, _, err = rows.Read(in, columnPaths{}.csvHints(), func(r rows.Record) error {
		if f, seen = guessFormat(r), seen+1; f != nil || !isTranscriptRow(r) || seen > maxBuffered {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return f, nil
	}
	return nil, err
}

// isTranscriptRow reports whether r may belong to a transcript, whose writers keep adding types of rows.
func isTranscriptRow(r rows.Record) bool {
	return r.Has("type") && r.HasAny("session_id", "messageid", "leafuuid", "payload")
}
