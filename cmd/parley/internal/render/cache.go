package render

import (
	"fmt"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// idleName writes a range of idle time, such as "2-5 s".
func idleName(gap report.IdleGap) string {
	switch {
	case gap.ToS == nil:
		return fmt.Sprintf("≥ %g s", gap.FromS)
	case gap.FromS == 0:
		return fmt.Sprintf("< %g s", *gap.ToS)
	}
	return fmt.Sprintf("%g-%g s", gap.FromS, *gap.ToS)
}

// perIdleGap is empty unless the idle gap seems to matter.
func perIdleGap(s *report.Summary) display.Table {
	if s.Cache == nil || !hitsDiffer(s.Cache.ByIdle) && !hasFinding(s, "cache_evicted") {
		return nil
	}
	t := display.Table{{"Idle before", "Turns", "Reusable tokens", "Of them cached"}}
	if s.Run.Streaming {
		t[0] = append(t[0], "TTFT p50 (ms)")
	}
	for _, gap := range s.Cache.ByIdle {
		row := []string{idleName(gap), display.Integer(gap.Count), display.Number(gap.ReusableTokens, 0), display.Share(gap.HitShare), display.Optional(gap.TTFTP50, 1)}
		t = append(t, row[:len(t[0])])
	}
	return t
}

func hitsDiffer(gaps []report.IdleGap) bool {
	const leastTurns, leastDifference = 10, 0.15
	lowest, highest := 1.0, 0.0
	for _, gap := range gaps {
		if gap.HitShare != nil && gap.Count >= leastTurns {
			lowest, highest = min(lowest, *gap.HitShare), max(highest, *gap.HitShare)
		}
	}
	return highest-lowest >= leastDifference
}

// serverLines gives a line to each server whose metrics were sampled.
func serverLines(loads []report.ServerLoad) (text string) {
	for _, load := range loads {
		var parts []string
		count := func(name string, g report.Gauge) {
			if g.Count > 0 {
				parts = append(parts, fmt.Sprintf("%s %s, %s", name, display.Number(g.Avg, 1), display.Number(g.Max, 0)))
			}
		}
		count("queued", load.Queued)
		count("running", load.Running)
		if kv := load.KVUse; kv.Count > 0 {
			parts = append(parts, fmt.Sprintf("KV use %s, %s", display.Share(&kv.Avg), display.Share(&kv.Max)))
		}
		name := "Server"
		if len(loads) > 1 {
			name = display.Plain(serverName(load))
		}
		text += display.Join([]string{name + " (avg, max of " + display.Count(load.Samples, "sample") + "):", strings.Join(parts, " · ")}, " ")
	}
	return text
}

func serverName(load report.ServerLoad) string {
	return strings.TrimSuffix(strings.TrimPrefix(load.URL, "http://"), "/metrics")
}
