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

	"example.com/parley/internal/display"
)

// Folder is where a run is kept.
type Folder struct {
	Path        string
	ArtifactDir string // holds .previous
	// Keeps, if not nil, picks the files of an earlier run that also stay in the folder.
	Keeps func(name string) bool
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

// clear moves an earlier run out of the way.
func (f Folder) clear(log io.Writer) error {
	info, err := os.Stat(f.Path)
	if err != nil {
		return nil //nolint:nilerr // nothing is there, or creating the folder will say what is wrong
	}
	target := unusedPath(f.previous(Stamp(info.ModTime())))
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(f.Path, target)); err != nil {
		return err
	}
	display.Note(log, "The earlier run moved to "+target)
	return f.copyKept(target)
}

// previous returns a path for an earlier run of this folder, which mark tells from the others.
func (f Folder) previous(mark string) string {
	return filepath.Join(f.ArtifactDir, ".previous", filepath.Base(f.Path)+"-"+mark)
}

func (f Folder) copyKept(earlier string) error {
	entries, _ := os.ReadDir(earlier) // what is no folder has nothing to keep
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
