package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"

	"example.com/parley/internal/render"
	"example.com/parley/report"
	"example.com/parley/session"
)

// claim makes room for a run or a shard, and returns the path of its folder.
func (f Folder) claim(shard session.Shard, log io.Writer) (string, error) {
	if shard.Count == 0 {
		return f.Path, f.clear(log)
	}
	name := report.ShardName(shard)
	if err := f.clearShard(name, shard.Index == 0, log); err != nil {
		return "", fmt.Errorf("cannot move the earlier run aside: %w; choose another --artifact-dir", err)
	}
	return filepath.Join(f.Path, name), nil
}

// clearShard moves an earlier shard of this name out of the way. Shards start at the same moment, so no
// path is touched by two: each moves its own folder, and the first moves the files beside them.
func (f Folder) clearShard(name string, first bool, log io.Writer) error {
	own, target := filepath.Join(f.Path, name), ""
	if _, err := os.Stat(own); err == nil {
		target = f.placeFor(name)
		if err := moveInto(target, own); err != nil {
			return err
		}
		render.Note(log, "The earlier shard moved to "+filepath.Join(target, name))
	}
	if !first {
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
		target = UnusedPath(f.previous(Stamp(info.ModTime())))
	}
	render.Note(log, "The earlier results moved to "+target)
	return f.moveFiles(target)
}

// placeFor returns where the earlier shard of this name goes. Its run's id makes its siblings choose the same.
func (f Folder) placeFor(name string) string {
	earlier := report.Run{RunID: "unknown"}
	data, _ := os.ReadFile(filepath.Join(f.Path, name, "run.json"))
	_ = json.Unmarshal(data, &earlier) // what is damaged is kept all the same
	base := f.previous(FolderName(fmt.Sprintf("%.26s", earlier.RunID)))
	for n, try := 2, base; ; n++ {
		if _, err := os.Lstat(filepath.Join(try, name)); err != nil {
			return try
		}
		try = fmt.Sprintf("%s-%d", base, n)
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
	return os.Rename(path, UnusedPath(filepath.Join(dir, filepath.Base(path))))
}
