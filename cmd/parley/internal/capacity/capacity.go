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
		if err == nil && !step.conclusive() {
			err = step.inconclusiveError()
		}
		return err == nil && step.Verdict == holds, err
	})
	if len(steps) == 0 {
		return nil, err
	}
	if errors.As(err, new(runner.InputError)) {
		err = errors.New(err.Error()) // Turns were sent, so this is no longer a usage error.
	}
	result := newResult(cfg, steps, err != nil)
	result.Dir = s.Dir()
	if survey.SubAgents > 0 {
		result.add("counts_tasks", "Each session counted here is a task: a root session together with its sub-agents.")
	}
	result.warnOfThinking(cfg.Run.Sample, load)
	return result, errors.Join(err, result.save())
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

// stepWorkload returns the sessions and the load of a step.
func (c Config) stepWorkload(load session.Load, sessions int) (dataset.Source, session.Load) {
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
	run.Source, run.Load = c.stepWorkload(load, sessions)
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

// expectedTime says how long a step will take, if that is well beyond the plan. Few sessions need long for their turns.
// Many keep a server busy with their first requests and their last, for a time that is scaled from the step before.
func expectedTime(survey workload.Survey, load session.Load, sessions int, before []Step) string {
	const noticeable = 10 * time.Second
	forTurns := survey.TaskThinking / time.Duration(max(survey.Turns, 1)) * minTurns / time.Duration(sessions)
	total := max(load.Duration, load.Warmup+forTurns)
	if len(before) > 0 {
		last := before[len(before)-1]
		if waited := last.duration - load.Warmup - last.measured; waited > 0 && last.Verdict != unfinished {
			total += time.Duration(float64(waited) * float64(sessions) / float64(last.Sessions))
		}
	}
	if total < load.Duration+noticeable {
		return ""
	}
	return fmt.Sprintf("; at the pace so far, it will take about %s", display.Span(total))
}
