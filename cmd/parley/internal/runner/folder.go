package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode"

	"github.com/goccy/go-json"

	"example.com/parley/internal/display"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
	"example.com/parley/session"
)

// Folder is where a run is kept.
type Folder struct {
	Path        string
	ArtifactDir string // holds .previous
	// Keeps, if not nil, picks the files of an earlier run that also stay in the folder.
	Keeps func(name string) bool
	// Series, if not nil, puts the run in the next numbered folder within Path.
	Series *Series
}

// FolderName makes text, such as a model's name, fit to be one element of a path, and not a hidden one.
func FolderName(text string) string {
	unfit := `/\`
	if runtime.GOOS == "windows" {
		unfit += `:*?"<>|`
	}
	const longest = 160 // file systems allow 255 bytes
	name := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(unfit, r) {
			return '_'
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), longest)], ""))
	if strings.HasPrefix(name, ".") {
		return cmp.Or(strings.TrimLeft(name, "._"), "_")
	}
	return name
}

// archiveRun moves an earlier run out of the way.
func (f Folder) archiveRun(log io.Writer) error {
	info, err := os.Stat(f.Path)
	if err != nil {
		return nil //nolint:nilerr // Nothing is there, or creating the folder will say what is wrong.
	}
	target := unusedPath(f.archivePath(Stamp(info.ModTime())))
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(f.Path, target)); err != nil {
		return err
	}
	display.Note(log, "The earlier run moved to "+target)
	return f.copyKept(target)
}

// archivePath returns a path for an earlier run of this folder, with a suffix that tells it from the others.
func (f Folder) archivePath(suffix string) string {
	return filepath.Join(f.ArtifactDir, ".previous", filepath.Base(f.Path)+"-"+suffix)
}

func (f Folder) copyKept(earlier string) error {
	entries, _ := os.ReadDir(earlier) // A plain file has nothing to keep.
	for _, entry := range entries {
		if f.Keeps == nil || !entry.Type().IsRegular() || !f.Keeps(entry.Name()) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(earlier, entry.Name()))
		if err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(f.Path, 0o755), os.WriteFile(filepath.Join(f.Path, entry.Name()), content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// Stamp writes a time for use in a folder's name.
func Stamp(t time.Time) string { return t.UTC().Format("20060102T150405Z") }

// unusedPath returns path, with a number added if it is taken.
func unusedPath(path string) string {
	for n := 1; ; n++ {
		if _, err := os.Lstat(numbered(path, n)); err != nil {
			return numbered(path, n)
		}
	}
}

// numbered returns path, path-2, path-3 and so on, for n from 1.
func numbered(path string, n int) string {
	if n == 1 {
		return path
	}
	return fmt.Sprintf("%s-%d", path, n)
}

// archiveShard moves an earlier run out of this shard's way. Shards start at the same moment, so no
// path is touched by two: each moves its own folder, and the first also moves what belongs to no shard of this run.
func (f Folder) archiveShard(shard session.Shard, log io.Writer) error {
	names := []string{report.ShardName(shard)}
	if shard.Index == 0 {
		for _, dir := range runfolder.Folders(f.Path) {
			if count, ok := runfolder.ShardCount(filepath.Base(dir)); ok && count != shard.Count {
				names = append(names, filepath.Base(dir))
			}
		}
	}
	target := ""
	for _, name := range names {
		path := filepath.Join(f.Path, name)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		target = f.archivePathOf(name)
		if err := moveInto(target, path); err != nil {
			return err
		}
		display.Note(log, "The earlier shard moved to "+filepath.Join(target, name))
	}
	if shard.Index != 0 {
		return nil
	}
	info, err := os.Stat(filepath.Join(f.Path, runfolder.RunFile))
	whole := err == nil // an unsharded run, as opposed to the merged results of shards
	if !whole {
		if info, err = os.Stat(filepath.Join(f.Path, runfolder.SummaryFile)); err != nil {
			return nil //nolint:nilerr // There are no results.
		}
	}
	if whole || target == "" {
		target = unusedPath(f.archivePath(Stamp(info.ModTime())))
	}
	display.Note(log, "The earlier results moved to "+target)
	return f.moveFiles(target)
}

// archivePathOf returns where the earlier shard of this name goes. Its run's id makes its siblings choose the same.
func (f Folder) archivePathOf(name string) string {
	earlier := report.Run{RunID: "unknown"}
	data, _ := os.ReadFile(filepath.Join(f.Path, name, runfolder.RunFile))
	_ = json.Unmarshal(data, &earlier) // A damaged shard is kept all the same.
	base := f.archivePath(FolderName(fmt.Sprintf("%.26s", earlier.RunID)))
	for n := 1; ; n++ {
		if _, err := os.Lstat(filepath.Join(numbered(base, n), name)); err != nil {
			return numbered(base, n)
		}
	}
}

func (f Folder) moveFiles(target string) error {
	entries, err := os.ReadDir(f.Path)
	for _, entry := range entries {
		if entry.Type().IsRegular() && (f.Keeps == nil || !f.Keeps(entry.Name())) {
			err = errors.Join(err, moveInto(target, filepath.Join(f.Path, entry.Name())))
		}
	}
	return err
}

func moveInto(dir, path string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.Rename(path, unusedPath(filepath.Join(dir, filepath.Base(path))))
}
