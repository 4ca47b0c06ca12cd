package fit

import (
	"fmt"
	"strings"

	"example.com/parley/internal/display"
	"example.com/parley/internal/engine"
)

// Describe shows people a profile: its limits and speed, its error, and what its data could not tell.
func Describe(p engine.Profile) string {
	limit := func(n int, atLeast bool) string {
		if atLeast && n == 0 {
			return "not reached"
		}
		if atLeast {
			return "at least " + display.Integer(n)
		}
		return display.Integer(n)
	}
	step := limit(p.Params.StepTokens, p.AtLeast.StepTokens)
	if p.Params.SerialPrefill {
		step = "one prompt"
	}
	free := p.Params
	free.KVTokens = 0
	alone := Replay(free, Series{{Prompt: 1000, Output: 101}})[0]
	parts := []string{
		fmt.Sprintf("Fitted to %s, with up to %s in flight.\n", display.Count(p.Seen.Requests, "request"), display.Integer(p.Seen.InFlight)),
		display.Table{
			{"Server", ""},
			{"TTFT of 1,000 tokens, alone (ms)", display.Number(alone.TTFT.Seconds()*1000, 1)},
			{"ITL, alone (ms)", display.Number(itl(alone.TTFT, alone.Latency, 101).Seconds()*1000, 1)},
			{"Requests at once", limit(p.Params.MaxBatch, p.AtLeast.MaxBatch)},
			{"Tokens in a step", step},
			{"KV memory (tokens)", limit(p.Params.KVTokens, p.AtLeast.KVTokens)},
			{"Prefix cache (tokens)", limit(p.Params.CacheTokens, p.AtLeast.CacheTokens)},
		}.String(),
	}
	if e := p.Error; e != nil {
		row := func(name string, d engine.Deviation) []string {
			return []string{name, percent("%+.1f%%", d.Mean), percent("%.1f%%", d.Median)}
		}
		parts = append(parts, display.Table{
			{"Error on " + display.Count(e.HeldOut, "held-out request"), "of the mean", "of a median request"},
			row("TTFT", e.TTFT), row("ITL", e.ITL), row("Latency", e.Latency),
		}.String())
	}
	return join(parts, p.Notes)
}

// Describe shows people a comparison, and then the notes.
func (c Comparison) Describe(notes []string) string {
	table := display.Table{{display.Count(c.Requests, "request"), "measured", "predicted", "error"}}
	add := func(name string, m *Metric) {
		if m == nil {
			return
		}
		row := func(statistic string, measured, predicted float64) []string {
			return []string{name + " " + statistic + " (ms)", display.Number(measured, 1), display.Number(predicted, 1), percent("%+.1f%%", new(predicted/measured-1))}
		}
		table = append(table, row("mean", m.Measured.Mean, m.Predicted.Mean), row("p50", m.Measured.P50, m.Predicted.P50), row("p90", m.Measured.P90, m.Predicted.P90))
	}
	add("TTFT", c.TTFT)
	add("ITL", c.ITL)
	add("Latency", c.Latency)
	if c.Extrapolated {
		notes = append(notes, "The load or the lengths go beyond those that the profile was fitted to. Fit again with this data added.")
	}
	if c.Rejected > 0 {
		notes = append(notes, fmt.Sprintf("Left out: %s too large for the profile's KV memory.", display.Count(c.Rejected, "request")))
	}
	return join([]string{table.String(), "The prediction takes lengths and cache hits as they were measured."}, notes)
}

func percent(format string, fraction *float64) string {
	if fraction == nil {
		return display.Unknown
	}
	return fmt.Sprintf(format, *fraction*100)
}

func join(parts, notes []string) string {
	for _, note := range notes {
		parts = append(parts, display.Paragraph(note))
	}
	for i := range parts {
		parts[i] = strings.TrimRight(parts[i], "\n")
	}
	return strings.Join(parts, "\n\n") + "\n"
}
