package report

import (
	"path/filepath"
	"time"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// Summary holds the figures of a run: the content of summary.json.
type Summary struct {
	Run       Run       `json:"-"`
	FirstSent time.Time `json:"-"` // the zero of Steady.StartS
	Dir       string    `json:"-"` // where the result files belong
	dirs      []string
	measured  window // from the first send after warm-up to the last end

	Format    int     `json:"format"`
	Complete  bool    `json:"complete"`          // false if records may be missing, as after a kill
	Stopped   string  `json:"stopped,omitempty"` // why the run ended early, if it did
	Sessions  int     `json:"sessions"`
	SubAgents int     `json:"sub_agents,omitempty"` // how many of the sessions are children
	DurationS float64 `json:"duration_s"`           // from the first send to the last end
	Warmup    int     `json:"warmup_turns"`         // these are in Counts, and in no metric
	Counts    Counts  `json:"counts"`

	ModelsSent []string `json:"models_sent,omitempty"` // nil unless requests named other models than Run.Models

	DelaysCapped int `json:"delays_capped"` // think times that reached Load.MaxDelayMS, among the turns sent

	CachedShare *float64 `json:"cached_share"` // of the measured turns' prompt tokens; nil if the server does not say

	Tasks *Tasks `json:"tasks,omitempty"` // nil unless a task has several turns

	// These are to sub-agents what Turns and Ranges are to roots.
	SubAgentTurns  []Turn `json:"sub_agent_turns,omitempty"`
	SubAgentRanges []Turn `json:"sub_agent_turn_ranges,omitempty"`

	Metrics  Metrics      `json:"metrics"`
	Goodput  *Goodput     `json:"goodput,omitempty"` // nil without Run.Goodput
	Turns    []Turn       `json:"turns"`
	Ranges   []Turn       `json:"turn_ranges,omitempty"` // Turns with the deep ones pooled; nil if they are few
	URLs     []URL        `json:"urls,omitempty"`        // nil unless there are several
	Models   []Model      `json:"models,omitempty"`      // by name; nil unless there are several
	Steady   *Steady      `json:"steady"`                // nil if the full load lasted too briefly
	Cache    *Cache       `json:"cache,omitempty"`       // nil if no later turn had reusable tokens
	Servers  []ServerLoad `json:"server_metrics,omitempty"`
	Shards   *Shards      `json:"shards,omitempty"` // nil unless shards were merged
	Findings []Finding    `json:"findings"`
}

// Counts says how turns ended. Planned is the sum of the others.
type Counts struct {
	Planned   int `json:"planned"`
	OK        int `json:"ok"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Skipped   int `json:"skipped"`
}

func (c *Counts) add(status session.Status) {
	c.Planned++
	switch status {
	case session.OK:
		c.OK++
	case session.Failed:
		c.Failed++
	case session.Cancelled:
		c.Cancelled++
	case session.Skipped:
		c.Skipped++
	}
}

func countRows(rows []row) Counts {
	c := Counts{Planned: len(rows)}
	for i := range rows {
		if rows[i].ok {
			c.OK++
		} else if rows[i].failed {
			c.Failed++
		}
	}
	c.Cancelled = c.Planned - c.OK - c.Failed
	return c
}

// Summarize works out the summary of a run, or of one shard alone, from its folder. The same folder
// always gives the same summary.
func Summarize(dir string) (*Summary, error) {
	run, err := readRun(dir)
	if err != nil {
		return nil, err
	}
	return summarizeDirs([]runDir{{dir, run}}, nil)
}

// EachRecord reads the run's records again, in no set order. A record is valid only during the call,
// and its Sent is set if it was sent. A Collector's summary has no folder, and so no records to read.
func (s *Summary) EachRecord(visit func(*session.Record)) error {
	for _, dir := range s.dirs {
		if _, err := readRecords(filepath.Join(dir, runfolder.TurnsFile), visit); err != nil {
			return err
		}
	}
	return nil
}

// summarizeDirs reads one folder or, if shards is not nil, merges several and fills shards in.
func summarizeDirs(parts []runDir, shards *Shards) (*Summary, error) {
	run, lines := parts[0].run, 0
	if shards != nil {
		run = mergedRun(parts)
	}
	var dirs []string
	for _, p := range parts {
		n, err := countLines(filepath.Join(p.dir, runfolder.TurnsFile))
		if err != nil {
			return nil, err
		}
		dirs, lines = append(dirs, p.dir), lines+n
	}
	c, err := NewCollector(run, lines)
	if err != nil {
		return nil, err
	}
	c.shards = shards
	for _, p := range parts {
		if err := c.read(p); err != nil {
			return nil, err
		}
	}
	s := c.Summary()
	s.Dir, s.dirs = dirs[0], dirs
	if s.Servers, err = s.serverLoads(); err != nil {
		return nil, err
	}
	return s, nil
}

// read adds the records of a folder. When merging, it also works out that shard's own figures.
func (c *Collector) read(p runDir) error {
	var own shardCollector
	first := len(c.rows)
	cutOff, err := readRecords(filepath.Join(p.dir, runfolder.TurnsFile), func(r *session.Record) {
		c.add(r)
		if c.shards != nil {
			own.add(r)
		}
	})
	complete := p.run.EndedAt != nil && !cutOff
	c.incomplete = c.incomplete || !complete
	c.tasks.endFolder(len(c.rows), p.run, complete)
	if c.shards != nil {
		c.shards.Merged = append(c.shards.Merged, own.finish(p.run, c.rows[first:], complete))
	}
	return err
}
