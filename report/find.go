package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/parley/session"
)

const shardPrefix = "shard-"

// ShardName is the name of a shard's folder, within the folder of its run.
func ShardName(s session.Shard) string {
	return fmt.Sprintf("%s%d-of-%d", shardPrefix, s.Index, s.Count)
}

// part is a folder with a run.json: a whole run, or a shard.
type part struct {
	dir string
	run Run
}

// findParts returns the run or the shards that dir stands for.
func findParts(dir string) ([]part, error) {
	dirs := shardsIn(dir)
	switch {
	case hasRunFile(dir) && dirs != nil:
		return nil, errMixed(dir)
	case hasRunFile(dir):
		dirs = []string{dir}
	case dirs == nil:
		runs := slices.DeleteFunc(foldersIn(dir), func(child string) bool { return !isRun(child) })
		if len(runs) == 1 {
			return findParts(runs[0])
		}
		if parts := scatteredShards(dir); parts != nil {
			return parts, nil
		}
		if len(runs) > 1 {
			return nil, fmt.Errorf("%s is not a run folder, but holds %d: name one of %s", dir, len(runs), listed(runs))
		}
		dirs = []string{dir} // reading it will say what is wrong
	}
	parts := make([]part, len(dirs))
	for i, dir := range dirs {
		run, err := readRun(dir)
		if err != nil {
			return nil, err
		}
		parts[i] = part{dir, run}
	}
	return parts, nil
}

// scatteredShards returns the shards below dir, if they may be of one run: as when they were
// renamed, or each machine's artifact folder was copied there.
func scatteredShards(dir string) (parts []part) {
	const depth = 3 // machine, run, shard
	seen := map[int]bool{}
	for _, dir := range runsBelow(dir, depth) {
		run, err := readRun(dir)
		if err != nil || run.Shard == nil || seen[run.Shard.Index] {
			return nil
		}
		seen[run.Shard.Index] = true
		parts = append(parts, part{dir, run})
	}
	return parts
}

func runsBelow(dir string, depth int) (dirs []string) {
	for _, child := range foldersIn(dir) {
		if hasRunFile(child) {
			dirs = append(dirs, child)
		} else if depth > 1 {
			dirs = append(dirs, runsBelow(child, depth-1)...)
		}
	}
	return dirs
}

func errMixed(dir string) error {
	return fmt.Errorf("%s holds both a run of its own and shards: move one of them away", dir)
}

func shardsIn(dir string) (dirs []string) {
	for _, child := range foldersIn(dir) {
		if strings.HasPrefix(filepath.Base(child), shardPrefix) && hasRunFile(child) {
			dirs = append(dirs, child)
		}
	}
	return dirs
}

func isRun(dir string) bool { return hasRunFile(dir) || shardsIn(dir) != nil }

func hasRunFile(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, runFile))
	return err == nil
}

// foldersIn follows links, and leaves out hidden folders such as .previous, unless they are runs:
// earlier releases hid the run of a model named like ./models/llama.
func foldersIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // reading dir as a run will say what is wrong
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !entry.Type().IsRegular() && (!strings.HasPrefix(entry.Name(), ".") || isRun(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// listed joins names, of which there may be thousands.
func listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
