package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
	"example.com/parley/session"
)

// liveFile marks a folder whose run has not ended. The run holds a lock on it, so the mark of a killed run does not count.
// It holds the run's id and its count of shards.
const liveFile = ".live"

// claim makes a folder for a run or a shard, and keeps other runs out of it until release is called.
// A run that has ended is moved aside. One that is live keeps its folder, and this run takes a numbered one.
func (f Folder) claim(runID string, shard session.Shard, log io.Writer) (dir string, release func(), err error) {
	if f.Series != nil {
		return f.Series.next(f, runID, log)
	}
	if err := os.MkdirAll(f.ArtifactDir, 0o777); err != nil {
		return "", nil, err
	}
	if artifacts, err := os.Open(f.ArtifactDir); err == nil {
		defer func() { _ = artifacts.Close() }()
		awaitLock(artifacts) // Runs that start at the same moment choose one after the other.
	}
	mark := fmt.Sprintf("%s %d\n", runID, shard.Count)
	if path := f.freePath(mark, shard); path != f.Path {
		display.Note(log, fmt.Sprintf("Another run is using %s, so this one goes to %s", f.Path, path))
		f.Path = path
	}
	if dir = f.Path; shard.Count == 0 {
		err = f.archiveRun(log)
	} else {
		dir, err = filepath.Join(f.Path, report.ShardName(shard)), f.archiveShard(shard, log)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot move the earlier run aside: %w", err)
	}
	release, err = markLive(dir, mark)
	return dir, release, err
}

// freePath returns the first of Path, Path-2, … in which no other run is live.
// A shard prefers the one where its siblings are, since the run that sent them there may have ended.
func (f Folder) freePath(mark string, shard session.Shard) (free string) {
	for n := 1; ; n++ {
		path := numbered(f.Path, n)
		if _, err := os.Lstat(path); err != nil {
			if free == "" {
				return path
			}
			return free
		}
		switch live := liveMarkIn(path); {
		case live == "" && free == "":
			free = path
		case live == mark && shard.Count > 0 && liveMark(filepath.Join(path, report.ShardName(shard))) == "":
			return path
		}
	}
}

// liveMarkIn returns the mark of the run that is live in dir, whole or in shards, or "".
func liveMarkIn(dir string) string {
	if mark := liveMark(dir); mark != "" {
		return mark
	}
	for _, child := range runfolder.Folders(dir) {
		if mark := liveMark(child); mark != "" && strings.HasPrefix(filepath.Base(child), runfolder.ShardPrefix) {
			return mark
		}
	}
	return ""
}

func liveMark(dir string) string {
	path := filepath.Join(dir, liveFile)
	if mark, err := os.ReadFile(path); err == nil && len(mark) > 0 && inUse(path) {
		return string(mark)
	}
	return ""
}

func markLive(dir, mark string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, liveFile))
	if err != nil {
		return nil, err
	}
	awaitLock(file)
	if _, err := file.WriteString(mark); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	_ = file.Sync() // Other machines that share the folder then see the mark.
	return func() {
		ours, _ := file.Stat()
		there, _ := os.Stat(file.Name())
		_ = file.Close()
		if os.SameFile(ours, there) {
			_ = os.Remove(file.Name())
		}
	}, nil
}

// awaitLock locks file until it is closed. It gives up after a while, since a script may hold the lock for good.
func awaitLock(file *os.File) {
	for end := time.Now().Add(3 * time.Second); lockedElsewhere(file) && time.Now().Before(end); {
		time.Sleep(2 * time.Millisecond)
	}
}

// NewFolder makes an empty folder at path, with a number added if that is taken, and returns its path.
func NewFolder(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return path, err
	}
	for n := 1; ; n++ {
		if err := os.Mkdir(numbered(path, n), 0o777); !errors.Is(err, os.ErrExist) {
			return numbered(path, n), err
		}
	}
}
