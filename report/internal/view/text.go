// Package view holds the tables and sentences that the terminal report and the HTML page share.
package view

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// HeadingParts is what follows the target.
func HeadingParts(s *report.Summary) []string {
	parts := append(shardParts(s), loadShape(s))
	if ratio := s.Run.Load.DelayRatio; ratio != 1 {
		parts = append(parts, fmt.Sprintf("delays ×%g", ratio))
	}
	if s.DelaysCapped > 0 {
		parts = append(parts, display.Count(s.DelaysCapped, "delay")+" capped at "+display.Setting(s.Run.Load.MaxDelayMS))
	}
	took := display.Number(s.DurationS, 1) + " s"
	if s.DurationS >= 10 {
		took = display.Span(time.Duration(s.DurationS * float64(time.Second)))
	}
	parts = append(parts, fmt.Sprintf("%s of %s ok in %s", display.Integer(s.Counts.OK), display.Count(s.Counts.Planned, "turn"), took))
	for _, other := range []struct {
		turns int
		what  string
	}{
		{s.Counts.Failed, "failed"}, {s.Counts.Cancelled, "cancelled"}, {s.Counts.Skipped, "skipped"},
		{s.Warmup, "left out as warm-up"},
	} {
		if other.turns > 0 {
			parts = append(parts, display.Integer(other.turns)+" "+other.what)
		}
	}
	if lead := s.Run.StartedAt.Sub(s.FirstSent); s.Run.StartAt != nil && !s.FirstSent.IsZero() && lead >= time.Second {
		parts = append(parts, display.Span(lead)+" of that time before the start")
	}
	return parts
}

func loadShape(s *report.Summary) string {
	load, text := s.Run.Load, display.Count(s.Sessions, "session")
	tasks := s.Sessions - s.SubAgents
	if s.SubAgents > 0 {
		text = display.Count(tasks, "task") + " with " + display.Count(s.SubAgents, "sub-agent")
	}
	if load.DurationMS > 0 {
		text += " over " + display.Setting(load.DurationMS)
	}
	limit := display.Integer(min(load.Concurrency, tasks)) + " at once"
	if partial(s) {
		text += " of a larger run"
		limit = display.Integer(load.Concurrency) + " at once"
	}
	switch {
	case load.Rate > 0:
		text += fmt.Sprintf(", arriving at %g a second", load.Rate)
		limit = "at most " + display.Integer(load.Concurrency) + " at once"
	case load.Speedup == 1:
		text += ", on the trace's clock"
	case load.Speedup > 0:
		text += fmt.Sprintf(", on the trace's clock at %g× speed", load.Speedup)
	}
	switch {
	case load.Concurrency == 0:
		return text
	case load.RampUpMS > 0:
		return text + ", ramping to " + limit
	}
	return text + ", " + limit
}

// Target names the models and the server.
func Target(s *report.Summary) string {
	run := s.Run
	if p := run.Predicted; p != nil {
		return predictedTarget(p)
	}
	if s.ModelsSent != nil {
		run.Models = s.ModelsSent
	}
	var server string
	switch {
	case run.Simulated:
		server = "the simulator"
	case len(run.URLs) == 1:
		server = run.URLs[0]
		if u, err := url.Parse(server); err == nil && u.Host != "" {
			server = u.Host
		}
	default:
		server = display.Count(len(run.URLs), "server")
	}
	if run.Simulated && slices.Equal(run.Models, []string{"simulated"}) {
		return "Simulated server" // its default model's name would say the same again
	}
	if len(run.Models) == 0 {
		return server
	}
	return strings.Join(run.Models, ", ") + " at " + server
}

func predictedTarget(p *report.Prediction) string {
	text := "Prediction for " + p.Profile
	if p.Replicas > 1 {
		text += ", " + display.Count(p.Replicas, "replica") + ", " + p.Routing
	}
	if p.KVTokens > 0 {
		text += ", " + display.Count(p.KVTokens, "KV token")
	}
	return text
}

// partial reports whether s covers only some of its run's shards.
func partial(s *report.Summary) bool {
	return s.Run.Shard != nil && s.Run.Shard.Count > 1 || s.Shards != nil && s.Shards.Partial
}

// shardParts is what the heading says of shards.
func shardParts(s *report.Summary) []string {
	switch {
	case s.Run.Shard != nil:
		return []string{fmt.Sprintf("shard %d of %d alone", s.Run.Shard.Index, s.Run.Shard.Count)}
	case s.Shards == nil:
		return nil
	}
	merged := display.Count(s.Shards.Count, "shard")
	if s.Shards.Partial {
		merged = "partial: " + display.Integer(len(s.Shards.Merged)) + " of " + merged
	}
	return []string{merged + ", start skew " + display.Fixed(s.Shards.StartSkewMS, 1) + " ms"}
}

// GoodputParts says how many turns were good, and why the others were not.
func GoodputParts(g *report.Goodput) []string {
	parts := []string{fmt.Sprintf("Goodput: %s of %s good (%s)", display.Integer(g.Good), display.Count(g.Judged, "turn"), display.Attainment(g.Good, g.Judged, 1))}
	if g.Judged == 0 {
		parts[0] = "Goodput: unknown, since no turn could be judged"
	}
	for _, l := range g.Limits {
		if g.Judged > 0 { // or "0 missed" would read as a pass
			m := report.Definition(l.Metric)
			parts = append(parts, display.Integer(l.Missed)+" missed "+display.Limit(m.Label, l.Lower(), l.Value, m.Unit))
		}
	}
	if g.Failed > 0 {
		parts = append(parts, display.Integer(g.Failed)+" failed")
	}
	if g.Empty > 0 {
		parts = append(parts, display.Integer(g.Empty)+" empty")
	}
	if g.Unmeasured > 0 {
		parts = append(parts, display.Integer(g.Unmeasured)+" not measured")
	}
	return parts
}

// TaskNote says how many tasks the task metrics leave out, or is empty.
func TaskNote(s *report.Summary) string {
	t := s.Tasks
	if t == nil || t.LeftOut == 0 {
		return ""
	}
	note := fmt.Sprintf("Task figures leave out %s of %s, which failed, overlapped the warm-up, began part-way or may not have finished.",
		display.Integer(t.LeftOut), display.Count(t.Count+t.LeftOut, "task"))
	if t.Count > 0 && (s.Run.Load.DurationMS > 0 || s.Stopped != "" || !s.Complete) {
		note += " The end of a run cuts long tasks most often, so the figures may be low."
	}
	return note
}

// EndingNotes say why figures are missing, if any are.
func EndingNotes(s *report.Summary) (sentences []string) {
	if s.Stopped != "" {
		sentences = append(sentences, "The run stopped early: "+strings.TrimSuffix(s.Stopped, ".")+".")
	}
	if !s.Complete && s.Shards == nil { // of shards, a finding says which
		sentences = append(sentences, "This run is incomplete: it was killed, could not be saved, or is still going. "+
			"The figures cover the turns that reached the disk.")
	}
	switch {
	case len(s.Turns)+len(s.SubAgentTurns) > 0:
	case s.Warmup > 0:
		sentences = append(sentences, "Every turn was sent during warm-up, so there are no figures. Shorten --warmup-duration, or run for longer.")
	case s.Stopped == "" && s.Complete && s.Run.Shard == nil && s.Counts.Failed == 0:
		sentences = append(sentences, "No turn was sent, so there are no figures. Raise --duration beyond the time of the first one.")
	}
	return sentences
}

// ServerName shortens the URL of a metrics page.
func ServerName(load report.ServerLoad) string {
	return strings.TrimSuffix(strings.TrimPrefix(load.URL, "http://"), "/metrics")
}
