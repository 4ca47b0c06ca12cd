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
	var parts []part
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() && len(dirs) > 1 {
			continue // RUN/* also names the files of an earlier merge
		}
		found, err := findParts(filepath.Clean(dir))
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return p.run.Shard != nil }) {
		if len(parts) != 1 {
			return nil, errors.New("only shards can be merged, and these runs have none: name one run, or use `parley compare`")
		}
		return summarizeParts(parts, nil)
	}
	parts, shards := gather(parts)
	if faults := shards.faults(); faults != nil && !allowPartial {
		return nil, fmt.Errorf("%w:\n  %s", ErrShards, strings.Join(faults, "\n  "))
	}
	s, err := summarizeParts(parts, shards)
	if err != nil {
		return nil, err
	}
	// A look at one shard must not replace the results of them all.
	if alone := shards.Partial && len(dirs) == 1 && runfolder.HasRunFile(dirs[0]); !alone {
		if s.Dir = filepath.Join(s.Dir, ".."); runfolder.HasRunFile(s.Dir) {
			return nil, errMixed(s.Dir)
		}
	}
	return s, nil
}

// gather picks one folder for each shard of one run, in order, and notes what is missing or left over.
func gather(all []part) (kept []part, shards *Shards) {
	slices.SortStableFunc(all, func(a, b part) int { return b.run.StartedAt.Compare(a.run.StartedAt) })
	lead := fullest(all)
	shards = &Shards{Count: lead.run.Shard.Count}
	places := make([]*part, shards.Count)
	for _, p := range all {
		if why := p.run.unlike(lead.run); why != "" {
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

// fullest returns a shard of the run that has the largest share of its shards among parts; of equals, the first.
func fullest(parts []part) (lead part) {
	most := 0.0
	for parts = slices.Clone(parts); len(parts) > 0; {
		first := parts[0]
		if parts = parts[1:]; first.run.Shard == nil {
			continue
		}
		present := map[int]bool{first.run.Shard.Index: true}
		parts = slices.DeleteFunc(parts, func(p part) bool {
			alike := p.run.unlike(first.run) == ""
			if alike {
				present[p.run.Shard.Index] = true
			}
			return alike
		})
		if share := float64(len(present)) / float64(first.run.Shard.Count); share > most {
			lead, most = first, share
		}
	}
	return lead
}

// unlike says why r is no shard of the same run as the shard lead, or is empty.
func (r Run) unlike(lead Run) string {
	switch {
	case r.Shard == nil:
		return "it is a whole run"
	case r.Shard.Count != lead.Shard.Count:
		return fmt.Sprintf("it is one of %d shards, not of %d", r.Shard.Count, lead.Shard.Count)
	case r.RunID != lead.RunID:
		return fmt.Sprintf("its run_id is %.32q, not %.32q, so it had another job, --salt or --start-at", r.RunID, lead.RunID)
	case r.StartAt != nil && lead.StartAt != nil && !r.StartAt.Equal(*lead.StartAt) && (r.endedBefore(lead) || lead.endedBefore(r)):
		return "it had another --start-at, and did not run at the same time"
	}
	if flag := otherFlag(r.Settings, lead.Settings); flag != "" {
		return "it had another " + flag
	}
	switch {
	case r.Digest != lead.Digest:
		return "it played other sessions"
	case r.Load != lead.Load || r.Streaming != lead.Streaming || !slices.Equal(r.Goodput, lead.Goodput):
		return "it had other settings"
	case !slices.Equal(r.Models, lead.Models):
		return "it asked for another model"
	}
	return ""
}

// endedBefore takes a run with no end for one that was killed at once.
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

// wholeRun describes the run that these shards played together.
func wholeRun(parts []part) Run {
	run := parts[0].run
	run.Shard, run.Queued, run.Stopped, run.URLs = nil, 0, "", nil
	run.Command = slices.DeleteFunc(slices.Clone(run.Command), func(arg string) bool {
		return strings.HasPrefix(arg, "--shard=") || strings.HasPrefix(arg, "--start-at=")
	})
	var stopped []string
	for _, p := range parts {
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
		run.Stopped += " (" + listed(stopped) + ")"
	}
	return run
}
