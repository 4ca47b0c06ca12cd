package report

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

// Shards says how the shards of a merged run did.
type Shards struct {
	Count       int      `json:"count"`              // of the whole run
	Partial     bool     `json:"partial"`            // some are missing
	Missing     []string `json:"missing,omitempty"`  // their names
	LeftOut     []string `json:"left_out,omitempty"` // a sentence for each doubled or foreign folder
	StartSkewMS float64  `json:"start_skew_ms"`      // from the first start to the last, of those that had sessions
	Merged      []Shard  `json:"merged"`
}

// Shard holds the figures of one shard.
type Shard struct {
	Name       string    `json:"name"`
	StartedAt  time.Time `json:"started_at"`
	Complete   bool      `json:"complete"`
	Sessions   int       `json:"sessions"`
	Counts     Counts    `json:"counts"`
	Overloaded bool      `json:"overloaded"` // by the rule of the finding client_overloaded

	overload         string // that finding's message
	preflight        []byte
	salt             string
	cutShort         bool  // killed, interrupted or still running
	lastEnd          int64 // of its turns, in Unix microseconds
	lastSessionStart int64 // the first send of its last task, in Unix microseconds
}

// The thresholds of start_skew, as docs/reference/metrics.md gives them.
const (
	skewMS    = 100
	skewShare = 0.05 // of the measured time
)

// shardCollector takes the records of one shard.
type shardCollector struct {
	Shard
	evidence evidence
}

func (t *shardCollector) add(r *session.Record) {
	t.Counts.add(r.Status)
	t.evidence.add(r)
	if startsSession(r) {
		t.Sessions++
	}
	if roleOf(r) == firstTurn {
		t.lastSessionStart = max(t.lastSessionStart, r.Sent.UnixMicro())
	}
}

// finish judges the shard by its own rows, since the others' would dilute its lateness.
func (t *shardCollector) finish(run Run, rows []row, complete bool) Shard {
	rows, _ = partition(rows, func(r *row) bool { return !r.warmup })
	own := Summary{Metrics: make(workspace, len(rows)).metrics(rows, okExtent(rows).work(rows)), measured: extent(rows)}
	t.evidence.stalledS = stalledSeconds(rows)
	t.Name, t.StartedAt, t.Complete = ShardName(*run.Shard), run.StartedAt, complete
	t.overload, t.preflight = clientOverloaded(&own, &t.evidence), run.Preflight
	t.salt, t.cutShort, t.lastEnd = run.Salt, !complete || run.Stopped != "", extent(rows).to
	t.Overloaded = t.overload != ""
	return t.Shard
}

// starts runs from the first start of a shard with sessions to the last.
func (s *Shards) starts() window {
	w := noWindow
	for _, shard := range s.Merged {
		if at := shard.StartedAt.UnixMicro(); shard.Sessions > 0 {
			w = w.widen(at, at)
		}
	}
	return w
}

// narrow cuts a steady window to the time in which every shard carried its load.
func (s *Shards) narrow(w window, load Load) window {
	starts := s.starts()
	if starts == noWindow || w.to == math.MinInt64 {
		return w
	}
	w.from = max(w.from, starts.to+micros(load.RampUpMS))
	scheduled := load.Rate > 0 || load.Speedup > 0 || load.DurationMS > 0
	if scheduled { // the first to start is the first to end
		w.to -= starts.to - starts.from
	}
	for _, shard := range s.Merged {
		if shard.Sessions > 0 && (!scheduled || shard.cutShort) {
			w.to = min(w.to, shard.lastSessionStart)
		}
	}
	return w
}

func (s *Shards) problems() (problems []string) {
	switch len(s.Missing) {
	case 0:
	case 1:
		problems = []string{s.Missing[0] + " is missing"}
	default:
		problems = []string{joinNames(s.Missing) + " are missing"}
	}
	return append(problems, s.LeftOut...)
}

// named returns the names of the merged shards for which pick is true. s may be nil.
func (s *Shards) named(pick func(Shard) bool) (names []string) {
	if s == nil {
		return nil
	}
	for _, shard := range s.Merged {
		if pick(shard) {
			names = append(names, shard.Name)
		}
	}
	return names
}

func partialRun(s *Summary, _ *evidence) string {
	var sentences []string
	if s.Shards != nil && s.Shards.Partial {
		sentences = append(sentences, fmt.Sprintf("This result is partial: %s, so counts and throughputs cover only %d of %d shards, "+
			"and the server may have had less load than planned.", s.Shards.problems()[0], len(s.Shards.Merged), s.Shards.Count))
	}
	if names := s.Shards.named(func(shard Shard) bool { return !shard.Complete }); names != nil {
		sentences = append(sentences, fmt.Sprintf("The records of %s have no end; see the log of each, or merge again once all have ended.", joinNames(names)))
	}
	return strings.Join(sentences, " ")
}

func shardsLeftOut(s *Summary, _ *evidence) string {
	if s.Shards == nil || s.Shards.LeftOut == nil {
		return ""
	}
	return "Foreign shards, and the earlier of doubled ones, are in no figure: " + strings.Join(s.Shards.LeftOut, "; ") + "."
}

// overloaded is clientOverloaded, by shard if there are any.
func overloaded(s *Summary, e *evidence) string {
	names := s.Shards.named(func(shard Shard) bool { return shard.Overloaded })
	if names == nil {
		return clientOverloaded(s, e)
	}
	first := s.Shards.Merged[slices.IndexFunc(s.Shards.Merged, func(shard Shard) bool { return shard.Overloaded })]
	if len(names) == 1 {
		return fmt.Sprintf("%s was overloaded. %s", first.Name, first.overload)
	}
	return fmt.Sprintf("%s were overloaded. In %s, %s", joinNames(names), first.Name, first.overload)
}

func startSkew(s *Summary, _ *evidence) string {
	if s.Shards == nil || s.Shards.StartSkewMS <= max(skewMS, skewShare*1000*s.measured.seconds()) {
		return ""
	}
	last := s.Shards.starts().to
	names := s.Shards.named(func(shard Shard) bool { return shard.StartedAt.UnixMicro() == last })
	skew := millis.Duration(s.Shards.StartSkewMS).Round(time.Millisecond)
	if over := s.Shards.named(func(shard Shard) bool { return shard.Sessions > 0 && shard.lastEnd < last }); over != nil {
		return fmt.Sprintf("%s started %v after the first shard, when %s had already ended. So the server never had the whole load: "+
			"latencies are those of a lighter one, and throughput is too low. Run all shards at once, with the same --start-at, "+
			"and check that none is left from an earlier run.", names[0], skew, joinNames(over))
	}
	return fmt.Sprintf("%s started %v after the first shard, so for part of the run the server had less load than planned, "+
		"and throughput is too low. Give every shard the same --start-at, far enough ahead, and keep the clocks in step.",
		names[0], skew)
}

func shardsDiffer(s *Summary, _ *evidence) string {
	var sentences []string
	if s.Shards.named(func(shard Shard) bool { return shard.salt != s.Shards.Merged[0].salt }) != nil {
		sentences = append(sentences, "The shards had different salts, so any made-up prefix was shared only within a shard, "+
			"and the cache may have helped less than in one process. Give them all the same --start-at or --salt.")
	}
	if names := s.Shards.named(func(shard Shard) bool { return !bytes.Equal(shard.preflight, s.Shards.Merged[0].preflight) }); names != nil {
		sentences = append(sentences, fmt.Sprintf("The preflight of %s learnt something else than that of %s, "+
			`so their lengths and shared prefixes may differ. Compare "preflight" in their run.json, `+
			"and check that all reach the same kind of server, and that it was not too busy to answer.", joinNames(names), s.Shards.Merged[0].Name))
	}
	return strings.Join(sentences, " ")
}
