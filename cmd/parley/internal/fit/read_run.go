package fit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
	"example.com/parley/session"
)

// readRun reads a run with all its shards. Each of its URLs is a server of its own.
func (r *reader) readRun(dir string) error {
	dirs := runfolder.Shards(dir)
	if runfolder.HasRunFile(dir) {
		dirs = []string{dir}
	}
	if len(dirs) == 0 {
		if inside := slices.DeleteFunc(runfolder.Folders(dir), func(f string) bool { return !runfolder.IsRun(f) }); len(inside) == 1 {
			return r.readRun(inside[0])
		}
		if below := runfolder.RunsBelow(dir, 3); len(below) > 0 {
			return fmt.Errorf("%s is not a run, but holds runs; name each that you want, such as %s", dir, below[0])
		}
		return fmt.Errorf("%s has no %s; name a run's folder, which is in artifacts unless --artifact-dir was given", dir, runfolder.RunFile)
	}
	byURL, sessions, unusable := map[string]Series{}, numbering{}, 0
	var run report.Run
	for _, dir := range dirs {
		var err error
		if run, err = readRunFile(filepath.Join(dir, runfolder.RunFile)); err != nil {
			return err
		}
		path := filepath.Join(dir, runfolder.TurnsFile)
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		err = eachLine(r, path, file, func(turn *session.Record) error {
			if turn.Status == session.Skipped {
				return nil
			}
			if turn.SentAt == "" || turn.PromptTokens == nil || turn.Status != session.OK && turn.EndMS == nil {
				unusable++
				return nil
			}
			o, err := r.observe(turn)
			o.session = sessions.of(fmt.Sprint(turn.Session, "/", turn.SessionID))
			byURL[turn.URL] = append(byURL[turn.URL], o)
			return cmp.Or(err, o.check())
		})
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
	}
	if unusable > 0 {
		r.note("Left out of the load: %s that ended without a count of tokens.", display.Count(unusable, "turn"))
	}
	if run.Shard != nil && len(dirs) < run.Shard.Count {
		return fmt.Errorf("%s holds %d of its run's %d shards, so part of the load is missing; name the folder that holds them all", dir, len(dirs), run.Shard.Count)
	}
	if run.Predicted != nil {
		r.note("%s is itself a prediction, and says nothing of a real server.", filepath.Base(dir))
	}
	for _, model := range run.Models {
		r.model(model)
	}
	for _, url := range slices.Sorted(maps.Keys(byURL)) {
		s := byURL[url]
		s.sort()
		s.link(run.Load)
		r.add(s)
	}
	return nil
}

func readRunFile(path string) (run report.Run, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return run, err
	}
	if err := json.Unmarshal(data, &run); err != nil {
		return run, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if run.Format > report.Format {
		return run, fmt.Errorf("%s is of format %d, and this Parley reads up to format %d: upgrade Parley", path, run.Format, report.Format)
	}
	return run, nil
}

func (r *reader) observe(turn *session.Record) (Observation, error) {
	sent, err := time.Parse(time.RFC3339Nano, turn.SentAt)
	if err != nil {
		return Observation{}, fmt.Errorf(`"sent_at" is %q, not an RFC 3339 time`, turn.SentAt)
	}
	count := func(counts ...*int) int { return *cmp.Or(append(counts, new(0))...) }
	o := Observation{
		Sent: time.Duration(sent.UnixNano()), Prompt: *turn.PromptTokens, Output: count(turn.OutputTokens),
		cacheCounted: turn.CachedTokens != nil, unscored: turn.Warmup,
	}
	o.Cached = min(count(turn.CachedTokens, turn.ReusableTokens), o.Prompt)
	if turn.Status != session.OK {
		o.Output, o.CancelAfter = count(turn.MaxTokens, turn.OutputTokens), max(milliseconds(turn.EndMS), 1)
		return o, nil
	}
	if !o.cacheCounted && o.Cached > 0 {
		r.note("The server did not count cached tokens, so all that could be reused is taken to have been cached.")
	}
	o.Latency = milliseconds(turn.LatencyMS) + milliseconds(turn.TextlessMS)
	if !turn.Buffered {
		o.TTFT = milliseconds(turn.TTFTMS)
	}
	return o, nil
}

// link marks what each request waited for: its session's turn before or, in a closed loop, the session whose slot it took.
func (s Series) link(load report.Load) {
	if load.Timestamps == "all" {
		return
	}
	last := map[int]int{}
	var firsts []int
	for i := range s {
		if before, ok := last[s[i].session]; ok {
			s[i].follows = i - before
		} else {
			firsts = append(firsts, i)
		}
		last[s[i].session] = i
	}
	if load.Concurrency == 0 || load.Rate > 0 || load.Speedup > 0 {
		return
	}
	ends := slices.SortedFunc(maps.Values(last), func(a, b int) int { return cmp.Or(cmp.Compare(s[a].end(), s[b].end()), a-b) })
	for _, i := range firsts {
		if len(ends) > 0 && ends[0] < i && s[ends[0]].end() <= s[i].Sent {
			s[i].follows, ends = i-ends[0], ends[1:]
		}
	}
}
