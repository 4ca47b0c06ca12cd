// Package capacity finds the most concurrent sessions that a server holds within latency limits.
package capacity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// minTurns is the fewest turns on which a step is judged.
const minTurns = 100

// Config is one search.
type Config struct {
	// Run has the server, an endless Source with its Sample, and the limits. Its load is set for each step.
	Run runner.Config
	// Describe lets the caller record a step's load in its run folder.
	Describe func(*runner.Config) error

	Start, Top   int     // sessions
	Attainment   float64 // the share of turns that must be good
	StepDuration time.Duration
}

// Find searches. Once a step has started it returns a Result, together with an error if it was cut short.
func Find(ctx context.Context, s *study.Study, cfg Config) (*Result, error) {
	survey := workload.Measure(ctx, cfg.Run.Sample, cfg.Run.Load.Delay)
	load := cfg.stepLoad(survey)
	warmup := "with its first requests"
	if load.Warmup > 0 {
		warmup = fmt.Sprintf("for at least %v", load.Warmup)
	}
	display.Note(s.Log, fmt.Sprintf("Up to %d steps. Each warms up %s, then measures for at least %v and %d turns. "+
		"A busy server adds the time that it takes to answer the first requests and the last.",
		maxSteps, warmup, load.Duration-load.Warmup, minTurns))
	var steps []Step
	err := search(cfg.Start, cfg.Top, func(sessions int) (bool, error) {
		display.Note(s.Log, fmt.Sprintf("Step %d: %s%s.", len(steps)+1, display.Count(sessions, "session"), expectedTime(survey, load, sessions, steps)))
		step, err := cfg.play(ctx, s, load, sessions)
		if step != nil {
			steps = append(steps, *step)
			display.Note(s.Log, fmt.Sprintf("Step %d: %s.", len(steps), step.progress()))
		}
		if err == nil && !step.decides() {
			err = step.whyUndecided()
		}
		return err == nil && step.Verdict == holds, err
	})
	if len(steps) == 0 {
		return nil, err
	}
	if errors.As(err, new(runner.InputError)) {
		err = errors.New(err.Error()) // turns were sent, so this is no longer a matter of usage
	}
	result := newResult(cfg, steps, err != nil)
	result.Dir = s.Dir()
	result.warnOfThinking(cfg.Run.Sample, load)
	return result, errors.Join(err, result.save())
}

// search asks whether so many sessions hold, until it has the answer or an error.
func search(start, top int, try func(sessions int) (held bool, err error)) error {
	var b bracket
	for left := maxSteps; ; left-- {
		sessions := b.next(start, top, left)
		if sessions == 0 {
			return nil
		}
		held, err := try(sessions)
		if err != nil {
			return err
		}
		b.add(sessions, held)
	}
}

// stepLoad is the load of every step, but for the number of sessions. It has one think time of warm-up, in
// which the only turns that are not cold are first turns. It then measures for at least another, so that most users are seen.
func (c Config) stepLoad(survey workload.Survey) session.Load {
	load := c.Run.Load
	think := (survey.Thinking / time.Duration(max(survey.Delays, 1))).Round(time.Millisecond)
	if think > 10*time.Second {
		think = think.Round(time.Second)
	}
	load.Warmup = max(load.Warmup, think)
	load.Duration, load.MinTurns = load.Warmup+max(c.StepDuration, think), minTurns
	return load
}

// at returns what a step of so many sessions plays.
func (c Config) at(load session.Load, sessions int) (dataset.Source, session.Load) {
	load.Concurrency, load.WarmupSessions = sessions, sessions
	steady := workload.Steady{
		Source: c.Run.Source, Sample: c.Run.Sample, Seed: load.Seed,
		MaxDelay: load.MaxDelay, Ratio: 1, Trim: c.Run.Endpoint.TrimHistory,
	}
	if load.DelayRatio != nil {
		steady.Ratio = *load.DelayRatio
	}
	return steady.Resume(sessions), load
}

// play returns a Step if the run started.
func (c Config) play(ctx context.Context, s *study.Study, load session.Load, sessions int) (*Step, error) {
	run := c.Run
	run.Source, run.Load = c.at(load, sessions)
	if err := c.Describe(&run); err != nil {
		return nil, err
	}
	played, err := s.Run(ctx, run, fmt.Sprintf("session_concurrency%d", sessions), 1)
	if played == nil {
		return nil, err
	}
	step, readErr := newStep(played.Dir, played.Summary, c.Attainment)
	return step, errors.Join(err, readErr)
}
