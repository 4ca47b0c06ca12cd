package runner

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
)

// maxTurnTokens is twice the largest context window of any model.
const maxTurnTokens = 20_000_000

// The memory that a run takes at its peak, as measured, with the garbage collector's share.
const (
	sessionBytes        = 10_000
	turnBytes           = 400
	tokenBytes          = 15
	simulatedTokenBytes = 30 // more, while the simulator has the request
)

// size is what is known of a workload before it runs.
type size struct {
	workload.Survey
	footprint workload.Footprint
}

// checkTurns refuses a turn that no server could take, and sessions whose turns alone cannot fit in memory.
// Like checkHistories, it takes a memory of 0 bytes for unknown.
func (s size) checkTurns(cfg Config, memory float64) error {
	if n := s.footprint.LargestTurn; n > maxTurnTokens {
		return fmt.Errorf("a turn has about %s of input and output, but the limit is %s; "+
			"lower --isl, --osl, their standard deviations or --prefix-prompt-length, or the lengths in the file",
			display.Count(n, "token"), display.Count(maxTurnTokens, "token"))
	}
	return s.fits(cfg, s.footprint.Turn, memory)
}

// checkHistories refuses sessions that will outgrow memory. A session ends when it outgrows the context window, which is 0 if unknown.
func (s size) checkHistories(cfg Config, window int, memory float64, log io.Writer) error {
	context := s.footprint.Context
	for _, limit := range []int{window, cfg.Endpoint.TrimHistory} {
		if limit > 0 {
			context = min(context, float64(limit)+s.footprint.Turn)
		}
	}
	err := s.fits(cfg, context, memory)
	if err != nil && cfg.Load.Duration > 0 { // The run may end before its sessions have grown.
		display.Note(log, "Warning: "+err.Error()+".")
		return nil
	}
	return err
}

// fits returns an error if the live sessions, with so many tokens each, need more than memory bytes.
func (s size) fits(cfg Config, tokens, memory float64) error {
	each := sessionBytes + s.footprint.Turns*turnBytes + tokens*tokenBytes
	if cfg.About.Simulated && s.Thinking > 0 {
		each += s.footprint.Turn * simulatedTokenBytes // Most sessions are thinking by the time they are long.
	} else if cfg.About.Simulated {
		each += tokens * simulatedTokenBytes
	}
	live := s.live(cfg)
	need := float64(live) * each
	if memory == 0 || need <= memory {
		return nil
	}
	return fmt.Errorf("%s at once, of about %s and %s each, would need %.1f GB of memory, but the limit here is %.1f GB; "+
		"lower the load or the lengths, set --trim-history, or spread the run over more machines with --shard",
		display.Count(live, "session"), display.Count(int(math.Round(s.footprint.Turns)), "turn"), display.Count(int(tokens), "token"), need/1e9, memory/1e9)
}

// live estimates how many sessions this process will hold at once.
func (s size) live(cfg Config) int {
	load, live := cfg.Load, float64(cfg.maxSessions())
	rate := load.Rate
	if s.Timed && s.LastAt > 0 {
		rate = float64(s.Sessions) / s.LastAt.Seconds() * cmp.Or(load.Speedup, 1)
	} else if s.Timed {
		live = float64(s.Sessions)
	}
	if rate > 0 {
		life := 1 + s.Thinking.Seconds()/float64(s.Sessions) // seconds, if the server is quick
		if load.Duration > 0 {
			life = min(life, load.Duration.Seconds())
		}
		live = min(live, math.Ceil(rate*life))
	}
	if load.Concurrency > 0 {
		live = min(live, float64(load.Concurrency))
	}
	return shardSessions(load, int(live))
}
