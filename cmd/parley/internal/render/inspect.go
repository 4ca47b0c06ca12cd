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
	_, err := io.WriteString(w, strings.Join([]string{display.Join(heading, " · "), spreads(in.Distributions).String(), facts}, "\n"))
	return err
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
