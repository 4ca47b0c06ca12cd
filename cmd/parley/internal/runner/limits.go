package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
)

// spareFiles is room for the run folder, name look-ups and the runtime.
const spareFiles = 32

// Check refuses a run that is beyond a limit, at a cost that does not grow with the run.
// Run checks too, but a study must know before it plans or plays anything.
func Check(ctx context.Context, cfg Config) error {
	_, err := measure(ctx, cfg, cfg.sample(0), io.Discard)
	return err
}

// measure sizes the workload, and applies the limits that do not depend on the server.
func measure(ctx context.Context, cfg Config, sample workload.Sample, log io.Writer) (s size, err error) {
	s.Survey, s.footprint = sample.Measure(ctx, cfg.Load.Delay)
	if ctx.Err() != nil {
		return s, ctx.Err()
	}
	if err := cmp.Or(checkOpenFiles(openFileLimit(), s, cfg, log), s.checkTurns(cfg, memoryLimit())); err != nil {
		return s, InputError{err}
	}
	return s, nil
}

// checkOpenFiles refuses a run that is sure to need more sockets than the limit allows,
// and warns of one that may. A limit of 0 is unknown.
func checkOpenFiles(limit int, s size, cfg Config, log io.Writer) error {
	live := s.live(cfg)
	need := live + spareFiles
	if cfg.About.Simulated {
		need += live // both ends of each connection are in this process
	}
	if limit == 0 || need <= limit || cfg.Predict != nil {
		return nil
	}
	problem := fmt.Sprintf("%s at once can need %d open files, but the limit is %d; raise it with `ulimit -n %[2]d`, "+
		"or lower the load", display.Count(live, "session"), need, limit)
	if cfg.Load.Rate > 0 || s.Timed || s.SubAgents > 0 && s.liveTasks(cfg)+spareFiles <= limit || cfg.Load.RampUp > 0 && s.Thinking > 0 {
		// Under arrivals or with sub-agents the count is an estimate.
		// Nor does a thinking session hold a connection, once a ramp has spread the first turns.
		display.Note(log, "Warning: "+problem+".")
		return nil
	}
	return errors.New(problem)
}

// awaitFreeFiles waits briefly until a few files can be opened at once.
// The simulator closes its ends of the connections a moment after the client does.
func awaitFreeFiles() {
	const needed = 4
	end := time.Now().Add(5 * time.Second)
	for opened := 0; opened < needed && time.Now().Before(end); {
		file, err := os.Open(os.DevNull)
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		opened++
		defer func() { _ = file.Close() }()
	}
}

// warnOfOverflow says if sessions will outgrow the context window, which is 0 if unknown.
func warnOfOverflow(v workload.Survey, limit string, window, trim int, log io.Writer) {
	longest := v.LongestContext
	if trim > 0 {
		longest = min(longest, max(v.LongestTurn, trim+v.LongestOutput))
	}
	if window > 0 && longest > window {
		display.Note(log, fmt.Sprintf("Warning: the longest session grows to about %s, but %s is %s. "+
			"Such turns will fail or be cut; shorten the sessions, or set --trim-history below the window less the reply.",
			display.Count(longest, "token"), limit, display.Count(window, "token")))
	}
}

// maxTurnTokens is twice the largest context window of any model.
const maxTurnTokens = 20_000_000

// The memory that a run takes at its peak, as measured, with the garbage collector's share.
const (
	sessionBytes          = 10_000
	predictedSessionBytes = 2_000
	turnBytes             = 400
	tokenBytes            = 15
	simulatedTokenBytes   = 30 // more, while the simulator has the request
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
	if cfg.Predict != nil { // It makes no text.
		each = predictedSessionBytes + s.footprint.Turns*turnBytes
	} else if cfg.About.Simulated && s.Thinking > 0 {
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

// live estimates how many sessions this process will hold at once, sub-agents included.
func (s size) live(cfg Config) int {
	tasks := s.liveTasks(cfg)
	if tasks == 0 || s.SubAgents == 0 {
		return tasks
	}
	return max(int(math.Round(float64(tasks)*s.footprint.Width)), tasks-1+s.footprint.LargestWidth)
}

func (s size) liveTasks(cfg Config) int {
	load, live := cfg.Load, float64(cfg.maxSessions())
	rate := load.Rate
	if s.Timed && s.LastAt > 0 {
		rate = float64(s.Sessions) / s.LastAt.Seconds() * cmp.Or(load.Speedup, 1)
	} else if s.Timed {
		live = float64(s.Sessions)
	}
	if rate > 0 {
		life := 1 + s.TaskThinking.Seconds()/float64(s.Sessions) // seconds, if the server is quick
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
