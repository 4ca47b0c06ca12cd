package runner

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// announcePlan says how large the run will be. The totals of a sampled workload are estimates.
func announcePlan(v workload.Survey, sampled bool, cfg Config, log io.Writer) render.Plan {
	least, limit := leastTime(v, cfg.Load), cfg.Load.Duration
	if cfg.Sample != nil {
		output := display.Count(v.Output/v.Sessions, "output token")
		length := limit.String()
		if cfg.Load.MinTurns > 0 {
			length = "at least " + length + " and " + display.Count(cfg.Load.MinTurns, "turn")
		}
		display.Note(log, fmt.Sprintf("Plan: sessions for %s, each with about %.1f turns, %s and %s.",
			length, float64(v.Turns)/float64(v.Sessions), display.Count(v.Input/v.Sessions, "new input token"), outputOf(v, cfg.BodyLimit, output)))
		return render.Plan{Least: limit}
	}
	input := display.Count(v.Input, "new input token")
	if v.Estimated {
		input = "about " + input
	}
	length := fmt.Sprintf("at least %v", least.Truncate(100*time.Millisecond))
	if cfg.Load.Rate > 0 && !cfg.Load.Even {
		length = fmt.Sprintf("about %v or more", least.Truncate(100*time.Millisecond))
	}
	plan := render.Plan{Turns: v.Turns, Least: least}
	if limit > 0 {
		length += fmt.Sprintf(", cut off at %v", limit)
		plan = render.Plan{Least: limit}
	}
	if sampled {
		length += " (estimated from a sample of the sessions)"
	}
	display.Note(log, fmt.Sprintf("Plan: %s, %s, %s, %s; %s.", display.Count(v.Sessions, "session"),
		display.Count(v.Turns, "turn"), input, outputOf(v, cfg.BodyLimit, display.Count(v.Output, "output token")), length))
	return plan
}

// outputOf returns total, unless some turn has no output length of its own.
func outputOf(v workload.Survey, bodyLimit int, total string) string {
	switch {
	case !v.Unlimited:
		return total
	case bodyLimit == 0:
		return "no limit on output"
	case v.Output > 0:
		return "a limit on each output"
	}
	return "up to " + display.Count(bodyLimit, "output token") + " a turn"
}

// leastTime is how long the run would take against a server that answers at once.
func leastTime(v workload.Survey, load session.Load) time.Duration {
	seconds := max(v.LongestSession.Seconds(), v.LastAt.Seconds()/cmp.Or(load.Speedup, 1))
	if load.Concurrency > 0 {
		seconds = max(seconds, v.Thinking.Seconds()/float64(load.Concurrency))
	}
	if load.Rate > 0 {
		seconds = max(seconds, float64(v.Sessions-1)/load.Rate)
	}
	const longest = 1e9 // seconds; more would overflow
	return time.Duration(min(seconds, longest) * float64(time.Second))
}
