package report

import (
	"fmt"
	"slices"
	"strings"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// ShardName is the name of a shard's folder, within the folder of its run.
func ShardName(s session.Shard) string {
	return runfolder.ShardName(s.Index, s.Count)
}

// part is a folder with a run.json: a whole run, or a shard.
type part struct {
	dir string
	run Run
}

// findParts returns the run or the shards that dir stands for.
func findParts(dir string) ([]part, error) {
	dirs := runfolder.Shards(dir)
	switch {
	case runfolder.HasRunFile(dir) && dirs != nil:
		return nil, errMixed(dir)
	case runfolder.HasRunFile(dir):
		dirs = []string{dir}
	case dirs == nil:
		runs := slices.DeleteFunc(runfolder.Folders(dir), func(child string) bool { return !runfolder.IsRun(child) })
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
	for _, dir := range runfolder.RunsBelow(dir, depth) {
		run, err := readRun(dir)
		if err != nil || run.Shard == nil || seen[run.Shard.Index] {
			return nil
		}
		seen[run.Shard.Index] = true
		parts = append(parts, part{dir, run})
	}
	return parts
}

func errMixed(dir string) error {
	return fmt.Errorf("%s holds both a run of its own and shards: move one of them away", dir)
}

// listed joins names, of which there may be thousands.
func listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
