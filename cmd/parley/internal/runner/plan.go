package runner

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/display"
	"example.com/parley/internal/task"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// printPlan says what will be played, and returns what the progress display needs to know of it.
func printPlan(v workload.Survey, sampled bool, cfg Config, log io.Writer) render.Plan {
	plan := printTotals(v, sampled, cfg, log)
	if v.SubAgents > 0 {
		display.Note(log, "Concurrency and rates count tasks. Sub-agents share their task's slot, so more requests than that can be in flight.")
	}
	if cfg.sharded() {
		plan.Turns = printShare(v, sampled, cfg, log)
	}
	if cfg.Warmup != nil {
		display.Note(log, "Before that, "+display.Count(cfg.Warmup.Len(), "warm-up request")+", left out of every figure.")
	}
	return plan
}

// printTotals says how large the whole run will be. The totals of a sampled workload are estimates.
func printTotals(v workload.Survey, sampled bool, cfg Config, log io.Writer) render.Plan {
	least, limit := minDuration(v, cfg.Load), cfg.Load.Duration
	if cfg.Sample != nil {
		output := display.Count(v.Output/v.Sessions, "output token")
		length, subAgents := limit.String(), ""
		if v.SubAgents > 0 {
			subAgents = fmt.Sprintf("%.1f sub-agents, ", float64(v.SubAgents)/float64(v.Sessions))
		}
		if cfg.Load.MinTurns > 0 {
			length = "at least " + length + " and " + display.Count(cfg.Load.MinTurns, "turn")
		}
		display.Note(log, fmt.Sprintf("Plan: %ss for %s, each with about %s%.1f turns, %s and %s.",
			unit(v), length, subAgents, float64(v.Turns)/float64(v.Sessions), display.Count(v.Input/v.Sessions, "new input token"), describeOutput(v, cfg.BodyLimit, output)))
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
	sessions := display.Count(v.Sessions, unit(v))
	if v.SubAgents > 0 {
		sessions += " with " + display.Count(v.SubAgents, "sub-agent")
	}
	display.Note(log, fmt.Sprintf("Plan: %s, %s, %s, %s; %s.", sessions,
		display.Count(v.Turns, "turn"), input, describeOutput(v, cfg.BodyLimit, display.Count(v.Output, "output token")), length))
	return plan
}

// unit names what the load counts.
func unit(v workload.Survey) string {
	if v.SubAgents > 0 {
		return "task"
	}
	return "session"
}

// describeOutput returns total, unless some turn has no output length of its own.
func describeOutput(v workload.Survey, bodyLimit int, total string) string {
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

// minDuration is how long the run would take against a server that answers at once.
func minDuration(v workload.Survey, load session.Load) time.Duration {
	seconds := max(v.LongestTask.Seconds(), v.LastAt.Seconds()/cmp.Or(load.Speedup, 1))
	if load.Concurrency > 0 {
		seconds = max(seconds, v.TaskThinking.Seconds()/float64(load.Concurrency))
	}
	if load.Rate > 0 {
		seconds = max(seconds, float64(v.Sessions-1)/load.Rate)
	}
	const longest = 1e9 // seconds; more would overflow
	return time.Duration(min(seconds, longest) * float64(time.Second))
}

// shardSessions counts how many of the first n sessions this shard plays.
func shardSessions(load session.Load, n int) int {
	if load.Shard.Count == 0 {
		return n
	}
	shardShare := func(n int) int { return (n + load.Shard.Count - 1 - load.Shard.Index) / load.Shard.Count }
	if slots := load.Concurrency; slots > 0 {
		return n/slots*shardShare(slots) + shardShare(n%slots)
	}
	return shardShare(n)
}

// printShare says what part of the plan falls to this shard, and returns its turns, or 0 if they are unknown.
func printShare(v workload.Survey, sampled bool, cfg Config, log io.Writer) (turns int) {
	load := cfg.Load
	name := fmt.Sprintf("Shard %d of %d", load.Shard.Index, load.Shard.Count)
	share := "its share of the " + unit(v) + "s"
	if cfg.Sample == nil {
		share = display.Count(shardSessions(load, cfg.Source.Len()), unit(v)) + " of those"
	}
	switch slots := shardSessions(load, min(load.Concurrency, cfg.Source.Len())); {
	case load.Concurrency > 0 && slots == 0:
		share = "no " + unit(v) + ", as the run has fewer at once than it has shards"
	case load.Concurrency > 0:
		share += fmt.Sprintf(", up to %d at once", slots)
	}
	display.Note(log, name+" plays "+share+".")
	if load.Duration > 0 || cfg.Sample != nil {
		return 0
	}
	if sampled {
		return int(float64(v.Turns) / float64(v.Sessions) * float64(shardSessions(load, v.Sessions)))
	}
	for i := range cfg.Source.Len() {
		if load.Plays(i) {
			turns += task.Turns(cfg.Source.At(i))
		}
	}
	return turns
}
