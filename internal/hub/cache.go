package hub

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"example.com/parley/internal/atomicfile"
)

// cache is the folder of one model. In it, refs/REVISION holds a commit and
// snapshots/COMMIT/ holds the files.
type cache string

func cacheOf(model string) cache {
	root := cmp.Or(envPath("HF_HUB_CACHE"), filepath.Join(home(), "hub"))
	return cache(filepath.Join(root, "models--"+strings.ReplaceAll(model, "/", "--")))
}

func (c cache) ref(revision string) string { return filepath.Join(string(c), "refs", revision) }

func (c cache) snapshot(commit, file string) string {
	return filepath.Join(string(c), "snapshots", commit, file)
}

// commit resolves a revision without the network.
func (c cache) commit(revision string) (string, bool) {
	if commitPattern.MatchString(revision) {
		return revision, true
	}
	data, err := os.ReadFile(c.ref(revision))
	commit := strings.TrimSpace(string(data))
	return commit, err == nil && commitPattern.MatchString(commit)
}

// store writes the file before the ref, so that a ref never points at nothing.
func (c cache) store(revision, commit, file string, data []byte) error {
	if commitPattern.MatchString(revision) {
		return writeAtomically(c.snapshot(revision, file), data)
	}
	if !commitPattern.MatchString(commit) {
		return errors.New("the hub named no valid commit")
	}
	if err := writeAtomically(c.snapshot(commit, file), data); err != nil {
		return err
	}
	return writeAtomically(c.ref(revision), []byte(commit))
}

func writeAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
