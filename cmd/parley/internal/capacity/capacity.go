package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// Config is one search.
type Config struct {
	// Run has the server and the limits, and an endless Source with its Sample, or else a trace. Its load is set for each step.
	Run       runner.Config
	Predicted bool
	// KeepsCaches says that the router of a prediction sends a session back to the replica that has its history.
	KeepsCaches bool
	// Describe lets the caller give a step its replicas, and record its load in its run folder.
	Describe func(*runner.Config, Point) error

	Find Quantity
	// Start is the first step. Find fills in a load that is missing, and a search over replicas keeps the load.
	Start        Point
	Top          int     // sessions at once
	Attainment   float64 // the share of turns that must be good
	StepDuration time.Duration
}

// firstSessions is the default load of the first step, on each replica.
const firstSessions = 16

// guessedReply stands for the time of a request until a step has measured it.
const guessedReply = 2 * time.Second

// errHopeless ends a search when further steps would miss like the last.
var errHopeless = errors.New("no further step can hold")

// finder plays the steps of one command.
type finder struct {
	Config
	log    io.Writer
	survey workload.Survey
	load   session.Load
	// run plays a step into a folder, and returns it if it started.
	run func(cfg runner.Config, folder string, repeat int) (*Step, error)

	played int
	reply  time.Duration // the mean time of a request in the last step that held
}

// Find searches. Once a step has started it returns a Result, together with an error if it was cut short.
func Find(ctx context.Context, s *study.Study, cfg Config) (*Result, error) {
	f := newFinder(ctx, cfg, s.Log)
	f.run = func(run runner.Config, folder string, repeat int) (*Step, error) {
		played, err := s.Run(ctx, run, folder, repeat)
		if cfg.Predicted {
			s.Log = io.Discard // The later steps are quick, and would only repeat the notes of the first.
		}
		if played == nil {
			return nil, err
		}
		step, readErr := newStep(played.Dir, played.Summary, cfg.Attainment)
		return step, errors.Join(err, readErr)
	}
	result, err := f.find()
	if result == nil {
		return nil, err
	}
	if errors.As(err, new(runner.InputError)) {
		err = errors.New(err.Error()) // Turns were sent, so this is no longer a usage error.
	}
	result.Dir = s.Dir()
	return result, errors.Join(err, result.save())
}

func newFinder(ctx context.Context, cfg Config, log io.Writer) *finder {
	f := &finder{Config: cfg, log: log, load: cfg.Run.Load}
	if cfg.Start.load() != Speedup {
		f.survey = workload.Measure(ctx, cfg.Run.Sample, cfg.Run.Load.Delay)
		f.load = cfg.stepLoad(f.survey)
	}
	return f
}

func (f *finder) find() (*Result, error) {
	f.notePlan()
	steps, err := f.explore(f.Find, f.mainSearch())
	if len(steps) == 0 {
		return nil, err
	}
	result := newResult(f.Config, steps, err != nil)
	if result.FleetAnswer != nil && result.Outcome == found {
		err = f.findHeadroom(result)
	}
	if f.survey.SubAgents > 0 {
		result.add("counts_tasks", "Each session counted here is a task: a root session together with its sub-agents.")
	}
	if f.Start.load() != Speedup {
		result.warnOfThinking(f.Run.Sample, f.load)
	}
	return result, err
}

func (f *finder) notePlan() {
	if f.Start.load() == Speedup {
		display.Note(f.log, "Each step plays the whole trace, in virtual time.")
		return
	}
	warmup := "with its first requests"
	if f.load.Warmup > 0 {
		warmup = fmt.Sprintf("for at least %v", f.load.Warmup)
	}
	each := fmt.Sprintf("warms up %s, then measures for at least %v and %s", warmup, f.load.Duration-f.load.Warmup, display.Count(f.load.MinTurns, "turn"))
	if f.Predicted {
		display.Note(f.log, "Each step "+each+", in virtual time.")
		return
	}
	display.Note(f.log, fmt.Sprintf("Up to %d steps. Each %s. A busy server adds the time that it takes to answer the first requests and the last.", maxSteps, each))
}

// mainSearch returns the search over f.Find, and completes f.Start.
func (f *finder) mainSearch() search {
	sessions := min(firstSessions*max(f.Start.Replicas, 1), f.Top)
	switch f.Find {
	case Replicas:
		return search{start: f.Start.Replicas, top: max(maxReplicas, f.Start.Replicas), exact: true}
	case Rate:
		life := meanLife(f.survey, guessedReply)
		f.Start.Rate = cmp.Or(f.Start.Rate, threeDigits(float64(sessions)/life))
		return search{start: startLevel, top: max(startLevel, int(startLevel*float64(f.Top)/life/f.Start.Rate))}
	}
	f.Start.Sessions = cmp.Or(f.Start.Sessions, sessions)
	return search{start: f.Start.Sessions, top: f.Top}
}

// explore runs a search that varies q from f.Start, and returns its steps.
func (f *finder) explore(q Quantity, s search) (steps []Step, err error) {
	anyHeld := s.low > 0
	err = s.run(func(level int) (bool, error) {
		step, err := f.step(q, f.Start.at(q, level), steps)
		if step != nil {
			step.atTop = level == s.top
			steps = append(steps, *step)
		}
		switch {
		case err != nil:
			return false, err
		case !step.conclusive():
			return false, step.inconclusiveError()
		}
		if anyHeld = anyHeld || step.Verdict == holds; !anyHeld && f.hopeless(steps) {
			return false, errHopeless
		}
		return (step.Verdict == holds) != (q == Replicas), nil // Replicas are the one quantity of which more is easier.
	})
	if errors.Is(err, errHopeless) {
		err = nil
	}
	return steps, err
}

// hopeless reports whether to give up after these steps, which all missed. A lower rate makes each step longer, without end.
func (f *finder) hopeless(steps []Step) bool {
	switch last := &steps[len(steps)-1]; last.varied {
	case Rate:
		return last.missesWhenIdle(f.Attainment)
	case Replicas:
		return f.replicasDoNotHelp(steps)
	}
	return false
}

// step plays and judges one Point. It returns a Step if the run started.
func (f *finder) step(q Quantity, at Point, before []Step) (*Step, error) {
	f.played++
	load := f.load
	load.Rate, load.Speedup = at.Rate, cmp.Or(at.Speedup, load.Speedup)
	if !f.Predicted {
		display.Note(f.log, fmt.Sprintf("Step %d: %s%s.", f.played, at.name(q), expectedTime(f.survey, load, at.Sessions, before)))
	}
	step, err := f.play(q, at, load, 1)
	// Arrivals do not slow down with the server, so a step can meet the limits on its way to breaking them.
	unsettled := func() bool { return err == nil && at.Rate > 0 && step.Verdict == holds && step.growing }
	if unsettled() {
		display.Note(f.log, fmt.Sprintf("Step %d: the requests in flight were still growing, so it is played again, three times as long.", f.played))
		load.Warmup, load.Duration, load.MinTurns = 3*load.Warmup, 3*load.Duration, 3*load.MinTurns
		if step, err = f.play(q, at, load, 2); unsettled() {
			step.Verdict, step.QueueGrew = misses, true
		}
	}
	if step == nil {
		return nil, err
	}
	if step.Verdict == holds {
		f.reply = step.reply
	}
	if f.Predicted {
		display.Note(f.log, fmt.Sprintf("Step %d: with %s, %s.", f.played, step.name(), step.progress()))
	} else {
		display.Note(f.log, fmt.Sprintf("Step %d: %s.", f.played, step.progress()))
	}
	return step, err
}

func (f *finder) play(q Quantity, at Point, load session.Load, repeat int) (*Step, error) {
	run := f.Run
	switch at.load() {
	case Concurrency:
		run.Source, run.Load = f.stepWorkload(load, at.Sessions)
	case Rate:
		run.Source, run.Load = f.stepWorkload(load, liveSessions(f.survey, at.Rate, f.reply))
	default:
		run.Load = load
	}
	if err := f.Describe(&run, at); err != nil {
		return nil, err
	}
	step, err := f.run(run, at.folder(q), repeat)
	if step != nil {
		step.Point, step.varied = at, q
	}
	return step, err
}
