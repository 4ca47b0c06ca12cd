package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// leastAbove is how many samples must lie above a percentile for it to go unmarked.
const leastAbove = 5

// Terminal writes the report for people, 100 columns wide.
func Terminal(w io.Writer, s *report.Summary) error {
	blocks := []string{heading(s)}
	thin := false
	for _, t := range []display.Table{statistics(s), perTurn(s), perURL(s)} {
		if len(t) > 1 {
			blocks = append(blocks, t.String())
			thin = thin || t.HasRoughMark()
		}
	}
	if thin {
		blocks[len(blocks)-1] += fmt.Sprintf("%s Rough: fewer than %d samples lie above this percentile.\n", display.RoughMark, leastAbove)
	}
	if t := perIdleGap(s); t != nil {
		blocks = append(blocks, t.String())
	}
	if len(s.Servers) > 0 {
		blocks = append(blocks, serverLines(s.Servers))
	}
	if s.Goodput != nil {
		blocks = append(blocks, display.Join(goodputParts(s.Goodput), " · "))
	}
	if text := notes(s); text != "" {
		blocks = append(blocks, text)
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func hasFinding(s *report.Summary, code string) bool {
	return slices.ContainsFunc(s.Findings, func(f report.Finding) bool { return f.Code == code })
}

func statistics(s *report.Summary) display.Table {
	backlog := hasFinding(s, "backlog")
	t := display.Table{{"Statistic", "avg", "min", "max", "p99", "p90", "p75", "p50"}}
	for _, m := range report.Definitions() {
		stat, has := s.Metrics[m.Key]
		wanted := m.Headline || backlog && m.Key == report.UserWait
		if !has || !wanted || m.Streamed && !s.Run.Streaming {
			continue
		}
		row := []string{m.Label + " (" + m.Unit + ")", display.Number(stat.Avg, 2)}
		if m.Key == report.RequestCount {
			row = []string{m.Label, display.Fixed(stat.Avg, 0)}
		}
		if d := stat.Distribution; d != nil {
			row = append(row, display.Number(d.Min, 2), display.Number(d.Max, 2))
			row = append(row, Percentiles(d, 2, 99, 90, 75, 50)...)
		}
		t = append(t, row)
	}
	return t
}

func perTurn(s *report.Summary) display.Table {
	const goodColumn = 3
	header := []string{"Turn", "Ok", "Failed", "In flight", "Prompt", "Cached", "Reusable"}
	if s.Goodput != nil {
		header = slices.Insert(header, goodColumn, "Good")
	}
	latencyPercents := []int{50, 90}
	if s.Run.Streaming {
		header = append(header, "TTFT p50", "p90", "p99", "Latency p50", "p90")
	} else {
		header = append(header, "Latency p50", "p90", "p99")
		latencyPercents = append(latencyPercents, 99)
	}
	turns := s.Turns
	if s.Ranges != nil {
		turns = s.Ranges
	}
	t := display.Table{header}
	for _, turn := range turns {
		row := []string{
			TurnName(turn), display.Integer(turn.Count), display.Integer(turn.Failed), display.Optional(turn.InFlight, 1),
			display.Optional(turn.PromptTokens, 0), display.Share(turn.CachedShare), display.Share(turn.ReusableShare),
		}
		if s.Goodput != nil {
			row = slices.Insert(row, goodColumn, Attainment(turn.Goodput, 0))
		}
		if s.Run.Streaming {
			row = append(row, Percentiles(turn.Metrics[report.TimeToFirstToken].Distribution, 1, 50, 90, 99)...)
		}
		t = append(t, append(row, Percentiles(turn.Metrics[report.RequestLatency].Distribution, 1, latencyPercents...)...))
	}
	return t
}

func perURL(s *report.Summary) display.Table {
	const widestName = 34
	t := display.Table{{"URL", "Sessions", "Ok", "Failed", "Cached"}}
	if s.Run.Streaming {
		t[0] = append(t[0], "TTFT p50", "p90")
	}
	t[0] = append(t[0], "Latency p50", "p90")
	for _, u := range s.URLs {
		name := display.Elide(display.Plain(strings.TrimPrefix(u.URL, "http://")), widestName)
		row := []string{name, display.Integer(u.Sessions), display.Integer(u.Counts.OK), display.Integer(u.Counts.Failed), display.Share(u.CachedShare)}
		if s.Run.Streaming {
			row = append(row, Percentiles(u.Metrics[report.TimeToFirstToken].Distribution, 1, 50, 90)...)
		}
		t = append(t, append(row, Percentiles(u.Metrics[report.RequestLatency].Distribution, 1, 50, 90)...))
	}
	return t
}

func notes(s *report.Summary) (text string) {
	for _, note := range endingNotes(s) {
		text += display.Paragraph(note)
	}
	for _, f := range s.Findings {
		text += display.Paragraph(f.Message)
	}
	return text
}

// endingNotes say why figures are missing, if any are.
func endingNotes(s *report.Summary) (sentences []string) {
	if s.Stopped != "" {
		sentences = append(sentences, "The run stopped early: "+strings.TrimSuffix(s.Stopped, ".")+".")
	}
	if !s.Complete && s.Shards == nil { // of shards, a finding says which
		sentences = append(sentences, "This run is incomplete: it was killed, could not be saved, or is still going. "+
			"The figures cover the turns that reached the disk.")
	}
	switch {
	case len(s.Turns) > 0:
	case s.Warmup > 0:
		sentences = append(sentences, "Every turn was sent during warm-up, so there are no figures. Shorten --warmup-duration, or run for longer.")
	case s.Stopped == "" && s.Complete && s.Run.Shard == nil && s.Counts.Failed == 0:
		sentences = append(sentences, "No turn was sent, so there are no figures. Raise --duration beyond the time of the first one.")
	}
	return sentences
}
