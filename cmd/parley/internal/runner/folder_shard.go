package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

// clearShard moves an earlier run out of this shard's way. Shards start at the same moment, so no
// path is touched by two: each moves its own folder, and the first moves what is no sibling's.
func (f Folder) clearShard(shard session.Shard, log io.Writer) error {
	names := []string{report.ShardName(shard)}
	if shard.Index == 0 {
		names = append(names, f.shardsNotOf(shard.Count)...)
	}
	target := ""
	for _, name := range names {
		path := filepath.Join(f.Path, name)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		target = f.placeFor(name)
		if err := moveInto(target, path); err != nil {
			return err
		}
		display.Note(log, "The earlier shard moved to "+filepath.Join(target, name))
	}
	if shard.Index != 0 {
		return nil
	}
	info, err := os.Stat(filepath.Join(f.Path, "run.json"))
	whole := err == nil // an unsharded run, as opposed to the merged results of shards
	if !whole {
		if info, err = os.Stat(filepath.Join(f.Path, "summary.json")); err != nil {
			return nil //nolint:nilerr // there are no results
		}
	}
	if whole || target == "" {
		target = unusedPath(f.previous(Stamp(info.ModTime())))
	}
	display.Note(log, "The earlier results moved to "+target)
	return f.moveFiles(target)
}

// shardsNotOf names the shards that a run with another count left here.
func (f Folder) shardsNotOf(count int) (names []string) {
	entries, _ := os.ReadDir(f.Path) // there may be no folder yet
	for _, entry := range entries {
		var s session.Shard
		if _, err := fmt.Sscanf(entry.Name(), "shard-%d-of-%d", &s.Index, &s.Count); err == nil && s.Count != count && entry.Name() == report.ShardName(s) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// placeFor returns where the earlier shard of this name goes. Its run's id makes its siblings choose the same.
func (f Folder) placeFor(name string) string {
	earlier := report.Run{RunID: "unknown"}
	data, _ := os.ReadFile(filepath.Join(f.Path, name, "run.json"))
	_ = json.Unmarshal(data, &earlier) // what is damaged is kept all the same
	base := f.previous(FolderName(fmt.Sprintf("%.26s", earlier.RunID)))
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
