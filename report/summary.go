package report

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"example.com/parley/session"
)

// Summary holds the figures of a run: the content of summary.json.
type Summary struct {
	Run       Run       `json:"-"`
	FirstSent time.Time `json:"-"` // the zero of Steady.StartS
	dirs      []string
	measured  window // from the first send after warm-up to the last end

	Format    int     `json:"format"`
	Complete  bool    `json:"complete"`          // false if records may be missing, as after a kill
	Stopped   string  `json:"stopped,omitempty"` // why the run ended early, if it did
	Sessions  int     `json:"sessions"`
	DurationS float64 `json:"duration_s"`   // from the first send to the last end
	Warmup    int     `json:"warmup_turns"` // these are in Counts, and in no metric
	Counts    Counts  `json:"counts"`

	DelaysCapped int `json:"delays_capped"` // think times that reached Load.MaxDelayMS, among the turns sent

	Metrics  Metrics      `json:"metrics"`
	Goodput  *Goodput     `json:"goodput,omitempty"` // nil without Run.Goodput
	Turns    []Turn       `json:"turns"`
	Ranges   []Turn       `json:"turn_ranges,omitempty"` // Turns with the deep ones pooled; nil if they are few
	URLs     []URL        `json:"urls,omitempty"`        // nil unless there are several
	Steady   *Steady      `json:"steady"`                // nil if the load was whole too briefly
	Cache    *Cache       `json:"cache,omitempty"`       // nil if no later turn had reusable tokens
	Servers  []ServerLoad `json:"server_metrics,omitempty"`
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

func countRows(rows []row) (c Counts) {
	for i := range rows {
		switch {
		case rows[i].ok:
			c.add(session.OK)
		case rows[i].failed:
			c.add(session.Failed)
		default:
			c.add(session.Cancelled)
		}
	}
	return c
}

// Summarize works out the summary of a run from its folder alone, so the same folder
// always gives the same summary. It takes exactly one folder.
func Summarize(dirs ...string) (*Summary, error) {
	if len(dirs) != 1 {
		return nil, errors.New("name exactly one run folder")
	}
	run, err := readRun(dirs[0])
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dirs[0], turnsFile)
	lines, err := countLines(path)
	if err != nil {
		return nil, err
	}
	all := collector{limits: run.Goodput, rows: make([]row, 0, lines)}
	all.urls.expect(run.URLs)
	torn, err := readRecords(path, all.add)
	if err != nil {
		return nil, err
	}
	s := all.summarize(run)
	s.dirs = dirs
	s.Complete = run.EndedAt != nil && !torn
	if s.Servers, err = s.serverLoads(); err != nil {
		return nil, err
	}
	return s, nil
}

// EachRecord reads the run's records again, in no set order. A record is valid only during the call,
// and its Sent is set if it was sent.
func (s *Summary) EachRecord(visit func(*session.Record)) error {
	for _, dir := range s.dirs {
		if _, err := readRecords(filepath.Join(dir, turnsFile), visit); err != nil {
			return err
		}
	}
	return nil
}

// collectEvery is how many rows leave a few megabytes of garbage.
const collectEvery = 10_000

// collector takes a run's records in any order.
type collector struct {
	limits           []Limit
	rows             []row
	counts           Counts
	sessions, warmup int
	delaysCapped     int
	urls             urlTally
	evidence         evidence
}

func (c *collector) add(r *session.Record) {
	c.counts.add(r.Status)
	c.evidence.add(r)
	if opens(r) {
		c.sessions++
	}
	url := c.urls.add(r)
	if r.Status == session.Skipped || r.Sent.IsZero() {
		return
	}
	if r.Warmup {
		c.warmup++
	}
	if r.DelayCapped {
		c.delaysCapped++
	}
	row := newRow(r, url)
	row.verdict = judge(c.limits, r, row)
	c.rows = append(c.rows, row)
	// Left alone, the garbage of parsing grows as large as the rows before it is collected.
	// Collecting sooner is cheap, since rows hold no pointers.
	if len(c.rows)%collectEvery == 0 {
		runtime.GC()
	}
}

// summarize uses up the rows: it narrows them in place, first to the measured turns, then to the steady ones.
func (c *collector) summarize(run Run) *Summary {
	whole, steady := extent(c.rows), steadyWindow(run, c.rows)
	s := &Summary{
		Run: run, Format: Format, Stopped: run.Stopped,
		Sessions: c.sessions, DurationS: whole.seconds(), Warmup: c.warmup, Counts: c.counts,
		DelaysCapped: c.delaysCapped,
	}
	if len(c.rows) > 0 {
		s.FirstSent = time.UnixMicro(whole.from).UTC()
	}
	setInFlight(c.rows)
	setUnqueued(c.rows)
	fillUnsaidMisses(c.rows)
	rows := slices.DeleteFunc(c.rows, func(r row) bool { return r.warmup })
	scratch := make(column, len(rows))
	s.measured = extent(rows)
	s.Cache, c.evidence.cache = scratch.cache(rows), judgeCache(rows, run.Streaming)
	s.URLs = c.urls.breakdown(rows, scratch)
	s.Turns, s.Ranges = scratch.turns(rows, c.limits)
	s.Goodput = goodput(c.limits, rows)
	s.Metrics = scratch.metrics(rows, served(rows).work(rows))
	s.Steady = scratch.steady(rows, steady, whole.from, c.limits)
	s.Findings = findings(s, &c.evidence)
	return s
}
