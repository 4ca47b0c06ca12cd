package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// MostShards bounds Run.Shard.Count.
const MostShards = 100_000

// ErrShards is wrapped by Merge when shards are missing, doubled or foreign.
var ErrShards = errors.New("the shards do not make up one run")

// Merge is Summarize for the shards of a run, and for a run that has none. Each of dirs is a shard,
// a run's folder, or a folder that holds just one run. With allowPartial it does without
// missing shards and leaves out doubled and foreign ones, and the summary says so.
func Merge(dirs []string, allowPartial bool) (*Summary, error) {
	var parts []runDir
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() && len(dirs) > 1 {
			continue // RUN/* also names the files of an earlier merge
		}
		found, err := findRunDirs(filepath.Clean(dir))
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	if !slices.ContainsFunc(parts, func(p runDir) bool { return p.run.Shard != nil }) {
		if len(parts) != 1 {
			return nil, errors.New("only shards can be merged, and these runs have none: name one run, or use `parley compare`")
		}
		return summarizeDirs(parts, nil)
	}
	parts, shards := selectShards(parts)
	if problems := shards.problems(); problems != nil && !allowPartial {
		return nil, fmt.Errorf("%w:\n  %s", ErrShards, strings.Join(problems, "\n  "))
	}
	s, err := summarizeDirs(parts, shards)
	if err != nil {
		return nil, err
	}
	// A report on one shard must not replace the results of them all.
	if alone := shards.Partial && len(dirs) == 1 && runfolder.HasRunFile(dirs[0]); !alone {
		if s.Dir = filepath.Join(s.Dir, ".."); runfolder.HasRunFile(s.Dir) {
			return nil, errMixed(s.Dir)
		}
	}
	return s, nil
}

// selectShards picks one folder for each shard of one run, in order, and notes what is missing or left over.
func selectShards(all []runDir) (kept []runDir, shards *Shards) {
	slices.SortStableFunc(all, func(a, b runDir) int { return b.run.StartedAt.Compare(a.run.StartedAt) })
	reference := mostCompleteRun(all)
	shards = &Shards{Count: reference.run.Shard.Count}
	places := make([]*runDir, shards.Count)
	for _, p := range all {
		if why := p.run.mismatch(reference.run); why != "" {
			shards.LeftOut = append(shards.LeftOut, fmt.Sprintf("%s is foreign: %s", p.dir, why))
		} else if first := places[p.run.Shard.Index]; first != nil {
			shards.LeftOut = append(shards.LeftOut, fmt.Sprintf("%s is doubled, in %s and %s", ShardName(*p.run.Shard), first.dir, p.dir))
		} else {
			places[p.run.Shard.Index] = &p
		}
	}
	for i, p := range places {
		if p == nil {
			shards.Missing = append(shards.Missing, ShardName(session.Shard{Index: i, Count: shards.Count}))
		} else {
			kept = append(kept, *p)
		}
	}
	shards.Partial = shards.Missing != nil
	slices.Sort(shards.LeftOut)
	return kept, shards
}

// maxCompleteRun returns a shard of the run that has the largest share of its shards among parts; of equals, the first.
func mostCompleteRun(parts []runDir) (reference runDir) {
	best := 0.0
	for parts = slices.Clone(parts); len(parts) > 0; {
		first := parts[0]
		if parts = parts[1:]; first.run.Shard == nil {
			continue
		}
		present := map[int]bool{first.run.Shard.Index: true}
		parts = slices.DeleteFunc(parts, func(p runDir) bool {
			alike := p.run.mismatch(first.run) == ""
			if alike {
				present[p.run.Shard.Index] = true
			}
			return alike
		})
		if share := float64(len(present)) / float64(first.run.Shard.Count); share > best {
			reference, best = first, share
		}
	}
	return reference
}

// mismatch says why r is no shard of the same run as the shard reference, or is empty.
func (r Run) mismatch(reference Run) string {
	switch {
	case r.Shard == nil:
		return "it is a whole run"
	case r.Shard.Count != reference.Shard.Count:
		return fmt.Sprintf("it is one of %d shards, not of %d", r.Shard.Count, reference.Shard.Count)
	case r.RunID != reference.RunID:
		return fmt.Sprintf("its run_id is %.32q, not %.32q, so it had another job, --salt or --start-at", r.RunID, reference.RunID)
	case r.StartAt != nil && reference.StartAt != nil && !r.StartAt.Equal(*reference.StartAt) && (r.endedBefore(reference) || reference.endedBefore(r)):
		return "it had another --start-at, and did not run at the same time"
	}
	if flag := otherFlag(r.Settings, reference.Settings); flag != "" {
		return "it had another " + flag
	}
	switch {
	case r.Digest != reference.Digest:
		return "it played other sessions"
	case r.Load != reference.Load || r.Streaming != reference.Streaming || !slices.Equal(r.Goodput, reference.Goodput):
		return "it had other settings"
	case !slices.Equal(r.Models, reference.Models):
		return "it asked for another model"
	}
	return ""
}

// endedBefore treats a run with no end time as if it was killed at its start.
func (r Run) endedBefore(other Run) bool {
	return cmp.Or(r.EndedAt, &r.StartedAt).Before(other.StartedAt)
}

// localSettings may differ from one machine of a run to the next.
var localSettings = strings.Fields(`shard start_at salt url api_key header ca_cert insecure input_file file override_config tokenizer
	artifact_dir profile_export_file save_text json verbose max_error_rate server_metrics`)

// otherFlag returns a flag that has different values in two runs' Settings, or "".
func otherFlag(a, b json.RawMessage) string {
	var ours, theirs map[string]any
	if json.Unmarshal(a, &ours) != nil || json.Unmarshal(b, &theirs) != nil {
		return "" // a run made through the library has none
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs))) {
		if !slices.Contains(localSettings, name) && !reflect.DeepEqual(ours[name], theirs[name]) {
			return "--" + strings.ReplaceAll(name, "_", "-")
		}
	}
	return ""
}

// mergedRun describes the run that these shards made together.
func mergedRun(parts []runDir) Run {
	run := parts[0].run
	run.Shard, run.Queued, run.Stopped, run.URLs = nil, 0, "", nil
	run.Command = slices.DeleteFunc(slices.Clone(run.Command), func(arg string) bool {
		return strings.HasPrefix(arg, "--shard=") || strings.HasPrefix(arg, "--start-at=")
	})
	var stopped []string
	for _, p := range parts {
		run.Format = max(run.Format, p.run.Format)
		run.Queued += p.run.Queued
		if p.run.StartedAt.Before(run.StartedAt) {
			run.StartedAt = p.run.StartedAt
		}
		if end := p.run.EndedAt; end == nil || run.EndedAt != nil && end.After(*run.EndedAt) {
			run.EndedAt = end
		}
		if p.run.Stopped != "" {
			run.Stopped, stopped = cmp.Or(run.Stopped, p.run.Stopped), append(stopped, ShardName(*p.run.Shard))
		}
		for _, url := range p.run.URLs {
			if !slices.Contains(run.URLs, url) {
				run.URLs = append(run.URLs, url)
			}
		}
	}
	if stopped != nil {
		run.Stopped += " (" + joinNames(stopped) + ")"
	}
	return run
}

// ShardName is the name of a shard's folder, within the folder of its run.
func ShardName(s session.Shard) string {
	return runfolder.ShardName(s.Index, s.Count)
}

// runDir is a folder with a run.json: a whole run, or a shard.
type runDir struct {
	dir string
	run Run
}

// findRunDirs returns the run or the shards that dir stands for.
func findRunDirs(dir string) ([]runDir, error) {
	dirs := runfolder.Shards(dir)
	switch {
	case runfolder.HasRunFile(dir) && dirs != nil:
		return nil, errMixed(dir)
	case runfolder.HasRunFile(dir):
		dirs = []string{dir}
	case dirs == nil:
		runs := slices.DeleteFunc(runfolder.Folders(dir), func(child string) bool { return !runfolder.IsRun(child) })
		if len(runs) == 1 {
			return findRunDirs(runs[0])
		}
		if parts := scatteredShards(dir); parts != nil {
			return parts, nil
		}
		if len(runs) > 1 {
			return nil, fmt.Errorf("%s is not a run folder, but holds %d: name one of %s", dir, len(runs), joinNames(runs))
		}
		dirs = []string{dir} // Reading it will say what is wrong.
	}
	parts := make([]runDir, len(dirs))
	for i, dir := range dirs {
		run, err := readRun(dir)
		if err != nil {
			return nil, err
		}
		parts[i] = runDir{dir, run}
	}
	return parts, nil
}

// scatteredShards returns the shards below dir, if they may be of one run: as when they were
// renamed, or each machine's artifact folder was copied there.
func scatteredShards(dir string) (parts []runDir) {
	const depth = 3 // machine, run, shard
	seen := map[int]bool{}
	for _, dir := range runfolder.RunsBelow(dir, depth) {
		run, err := readRun(dir)
		if err != nil || run.Shard == nil || seen[run.Shard.Index] {
			return nil
		}
		seen[run.Shard.Index] = true
		parts = append(parts, runDir{dir, run})
	}
	return parts
}

func errMixed(dir string) error {
	return fmt.Errorf("%s holds both a run of its own and shards: move one of them away", dir)
}

// joinNames joins names, of which there may be thousands.
func joinNames(names []string) string {
	const limit = 12
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}
