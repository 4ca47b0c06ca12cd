package report

import (
	"math"
	"slices"
	"strings"
	"time"

	"example.com/parley/session"
)

// A Collector works out a Summary from records that it takes one at a time, in any order.
// It keeps 128 bytes for each turn that was sent, and 32 for each task. It is not safe for concurrent use.
type Collector struct {
	// Run may be updated until Summary is called, as with how the run ended. Its Goodput and URLs must not change.
	Run Run

	rows             []row
	counts           Counts
	sessions, warmup int
	subAgents        int
	delaysCapped     int
	tasks            taskCollector
	urls, models     breakdown
	evidence         evidence
	incomplete       bool
	shards           *Shards // nil unless shards are merged
}

// NewCollector returns a Collector with room for so many turns. It takes more if need be, at the cost of copying.
func NewCollector(run Run, turns int) (*Collector, error) {
	if err := checkLimits(run.Goodput); err != nil {
		return nil, err
	}
	c := &Collector{Run: run, rows: make([]row, 0, max(turns, 0))}
	if len(run.URLs) > 1 {
		for _, url := range run.URLs {
			c.urls.number(url) // This fixes their order, and lists those that get no turn.
		}
	}
	return c, nil
}

// Add takes a record. It refuses one that a run folder could not hold, such as an ok turn that was never sent.
func (c *Collector) Add(r session.Record) error {
	if err := checkRecord(&r); err != nil {
		return err
	}
	c.add(&r)
	return nil
}

func (c *Collector) add(r *session.Record) {
	c.counts.add(r.Status)
	c.evidence.add(r)
	if startsSession(r) {
		c.sessions++
		if roleOf(r) == subAgentTurn {
			c.subAgents++
		}
	}
	c.tasks.add(r)
	url, model := c.urls.add(r.URL, r), c.models.add(r.Model, r)
	if r.Status == session.Skipped || r.Sent.IsZero() {
		return
	}
	if r.Warmup {
		c.warmup++
	}
	if r.DelayCapped {
		c.delaysCapped++
	}
	row := newRow(r)
	row.url, row.model = url, model
	row.verdict = checkGoodput(c.Run.Goodput, r, row)
	c.rows = append(c.rows, row)
}

// Summary returns the figures of the records. It empties the Collector, which must not be used again.
func (c *Collector) Summary() *Summary {
	// To save memory the rows are narrowed in place: first to the measured turns, then to the steady ones.
	run, rows := c.Run, c.rows
	whole, steady := extent(rows), steadyWindow(run, rows)
	s := &Summary{
		Run: run, Format: max(run.Format, Format), Stopped: run.Stopped,
		Sessions: c.sessions, SubAgents: c.subAgents, DurationS: whole.seconds(), Warmup: c.warmup, Counts: c.counts,
		DelaysCapped: c.delaysCapped, Complete: !c.incomplete, Shards: c.shards,
	}
	if c.subAgents > 0 {
		s.Format = formatWithSubAgents
	}
	c.tasks.endFolder(len(rows), run, run.EndedAt != nil)
	s.Tasks = c.tasks.summarize(rows, whole.from)
	if c.shards != nil {
		s.Complete = s.Complete && !c.shards.Partial
		c.shards.StartSkewMS = math.Round(c.shards.starts().seconds()*1e6) / 1e3
		steady = c.shards.narrow(steady, run.Load)
	}
	if len(rows) > 0 {
		s.FirstSent = time.UnixMicro(whole.from).UTC()
	}
	setInFlight(rows)
	setUnqueued(rows)
	fillUnreportedMisses(rows)
	rows = withoutWarmup(rows)
	scratch := make(workspace, len(c.rows))
	s.measured, c.evidence.stalledS = extent(rows), stalledSeconds(rows)
	s.Cache, c.evidence.cache = scratch.cache(rows), assessCache(rows, run.Streaming)
	if c.evidence.cache.evicted != "" {
		c.evidence.cache.evicted += " " + scratch.enoughCache(c.rows)
	}
	s.ModelsSent = c.models.namesUnless(run.Models)
	for _, g := range c.models.summarize(rows, scratch, func(r row) uint16 { return r.model }) {
		s.Models = append(s.Models, Model{g.name, g.sessions, g.counts, g.cachedShare, g.metrics})
	}
	slices.SortFunc(s.Models, func(a, b Model) int { return strings.Compare(a.Model, b.Model) })
	for _, g := range c.urls.summarize(rows, scratch, func(r row) uint16 { return r.url }) {
		s.URLs = append(s.URLs, URL{g.name, g.sessions, g.counts, g.cachedShare, g.metrics})
	}
	s.Turns, s.Ranges, s.SubAgentTurns, s.SubAgentRanges = scratch.turnsByRole(rows, run.Goodput)
	s.CachedShare = cachedShare(rows)
	s.Goodput = goodput(run.Goodput, rows)
	s.Metrics = scratch.metrics(rows, okExtent(rows).work(rows))
	scratch.addTaskMetrics(s.Metrics, s.Tasks, 0, math.Inf(1))
	if s.Steady = scratch.steady(rows, steady, whole.from, run.Goodput); s.Steady != nil {
		scratch.addTaskMetrics(s.Steady.Metrics, s.Tasks, s.Steady.StartS, seconds(steady.to-whole.from))
	}
	s.Findings = findings(s, &c.evidence)
	*c = Collector{}
	return s
}
