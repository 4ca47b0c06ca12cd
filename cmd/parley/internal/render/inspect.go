package render

import (
	"fmt"
	"io"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
)

// Inspection describes a file of sessions for people.
func Inspection(w io.Writer, in *workload.Inspection) error {
	about := ""
	if in.Estimated {
		about = "about "
	}
	sessions := display.Count(in.Sessions, "session")
	if in.SubAgents > 0 {
		sessions += fmt.Sprintf(" (%s with %s)", display.Count(in.Sessions-in.SubAgents, "task"), display.Count(in.SubAgents, "sub-agent"))
	}
	heading := []string{in.Format, sessions, display.Count(in.Turns, "turn")}
	if in.SkippedRows > 0 {
		heading = append(heading, display.Count(in.SkippedRows, "failed row")+" left out")
	}
	heading = append(heading, about+display.Count(in.Input, "input token"), display.Count(in.Output, "output token"))

	ratio := "unknown, as the file does not say what prompts share"
	if in.HitRatio != nil {
		ratio = fmt.Sprintf("%s%.1f%% (%s)", about, 100**in.HitRatio, display.Count(*in.HitTokens, "prompt token"))
	}
	facts := fmt.Sprintf("Longest context: %s%s, reply included\nIdeal cache hit ratio: %s\n",
		about, display.Count(in.LongestContext, "token"), ratio)
	if in.NewInput != in.Input {
		facts = fmt.Sprintf("New input: %s%s\n", about, display.Count(in.NewInput, "token")) + facts
	}
	if in.Estimated {
		facts += "Text was counted with the embedded tokenizer; a model's own will differ.\n"
	}
	if in.OpenTurns > 0 {
		facts += fmt.Sprintf("In %s a length is left to the flags or the server, and counts as 0 here.\n", display.Count(in.OpenTurns, "turn"))
	}
	facts += cacheCurve(in)
	_, err := io.WriteString(w, strings.Join([]string{display.Join(heading, " · "), spreads(in.Distributions).String(), facts}, "\n"))
	return err
}

// cacheCurve shows how much cache the file needs, if a cache could serve any of it.
func cacheCurve(in *workload.Inspection) string {
	switch {
	case in.HitTokens == nil || *in.HitTokens == 0:
		return ""
	case in.CacheCurve == nil:
		return "The cache size that this needs is unknown, as the file has no timestamps.\n"
	}
	t := display.Table{{"LRU cache (tokens)", "hit ratio"}}
	for _, p := range in.CacheCurve {
		t = append(t, []string{display.Integer(p.Tokens), display.Fixed(100*p.HitRatio, 1) + "%"})
	}
	text := "\n" + t.String() + "\n"
	for _, size := range in.CacheSizes {
		text += fmt.Sprintf("Cache for %d%% of the ideal: %s", size.Percent, display.Count(size.Tokens, "token"))
		if size.GB != nil {
			text += fmt.Sprintf(" (%s GB)", display.Number(*size.GB, 2))
		}
		text += "\n"
	}
	if in.UntimedTurns > 0 {
		text += fmt.Sprintf("Think times place the %s without a timestamp, as if replies took no time.\n", display.Count(in.UntimedTurns, "turn"))
	}
	return text
}

func spreads(d workload.Distributions) display.Table {
	t := display.Table{{"Distribution", "avg", "min", "p50", "p90", "p99", "max"}}
	add := func(label string, s *workload.Spread, decimals int) {
		if s == nil {
			return
		}
		row := []string{label, display.Number(s.Avg, max(decimals, 1))}
		for _, v := range []float64{s.Min, s.P50, s.P90, s.P99, s.Max} {
			row = append(row, display.Number(v, decimals))
		}
		t = append(t, row)
	}
	add("Turns per session", d.Turns, 0)
	add("New input (tokens)", d.NewInput, 0)
	add("Whole prompt (tokens)", d.Prompt, 0)
	add("Output (tokens)", d.Output, 0)
	add("Think time (s)", d.Think, 2)
	add("Gap between session starts (s)", d.ArrivalGap, 2)
	return t
}
