package render

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// heading says in one line what ran, and how it ended.
func heading(s *report.Summary) string {
	return display.Join(append([]string{display.Plain(target(s))}, headingParts(s)...), " · ")
}

// headingParts is what follows the target.
func headingParts(s *report.Summary) []string {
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
	if load.DurationMS > 0 {
		text += " over " + display.Setting(load.DurationMS)
	}
	limit := display.Integer(min(load.Concurrency, s.Sessions)) + " at once"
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

func target(s *report.Summary) string {
	run := s.Run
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
