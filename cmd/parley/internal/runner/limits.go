package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	if limit == 0 || need <= limit {
		return nil
	}
	problem := fmt.Sprintf("%s at once can need %d open files, but the limit is %d; raise it with `ulimit -n %[2]d`, "+
		"or lower the load", display.Count(live, "session"), need, limit)
	if cfg.Load.Rate > 0 || s.Timed || cfg.Load.RampUp > 0 && s.Thinking > 0 {
		// Under arrivals the count is an estimate. Nor does a thinking session hold a connection, once a ramp has spread the first turns.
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
func warnOfOverflow(v workload.Survey, window, trim int, log io.Writer) {
	longest := v.LongestContext
	if trim > 0 {
		longest = min(longest, max(v.LongestTurn, trim+v.LongestOutput))
	}
	if window > 0 && longest > window {
		display.Note(log, fmt.Sprintf("Warning: the longest session grows to about %s, but the server's context window is %s. "+
			"Such turns will fail or be cut; shorten the sessions, or set --trim-history below the window less the reply.",
			display.Count(longest, "token"), display.Count(window, "token")))
	}
}
