package capacity

import (
	"fmt"
	"math"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// The fewest turns on which a step is judged. A predicted turn costs next to nothing.
const (
	minTurns          = 100
	minPredictedTurns = 5000
)

// stepLoad is the load of every step, but for its Point. It has one think time of warm-up, in which the
// only turns that are not cold are first turns. It then measures for at least another, so that most users are seen.
func (c Config) stepLoad(survey workload.Survey) session.Load {
	load := c.Run.Load
	think := (survey.Thinking / time.Duration(max(survey.Delays, 1))).Round(time.Millisecond)
	if think > 10*time.Second {
		think = think.Round(time.Second)
	}
	load.Warmup, load.MinTurns = max(load.Warmup, think), minTurns
	measure := max(c.StepDuration, think)
	if c.Predicted { // Nearly every user has then sent a turn, so the caches hold what they will go on holding.
		load.Warmup, load.MinTurns, measure = max(load.Warmup, 3*think), minPredictedTurns, max(measure, 2*think)
	}
	if c.Predicted || c.Find == Rate { // A queue needs time to build up, even if nobody thinks.
		load.Warmup = max(load.Warmup, c.StepDuration/4)
	}
	load.Duration = load.Warmup + measure
	return load
}

// stepWorkload returns the sessions and the load of a step that starts with so many sessions under way.
func (c Config) stepWorkload(load session.Load, sessions int) (dataset.Source, session.Load) {
	if load.WarmupSessions = sessions; load.Rate > 0 {
		load.Initial = sessions
	} else {
		load.Concurrency = sessions
	}
	steady := workload.Steady{
		Source: c.Run.Source, Sample: c.Run.Sample, Seed: load.Seed,
		MaxDelay: load.MaxDelay, Ratio: 1, Trim: c.Run.Endpoint.TrimHistory,
	}
	if load.DelayRatio != nil {
		steady.Ratio = *load.DelayRatio
	}
	return steady.Resume(sessions), load
}

// meanLife is how long a session lasts if each reply takes so long.
func meanLife(survey workload.Survey, reply time.Duration) (seconds float64) {
	return (survey.TaskThinking.Seconds() + float64(survey.Turns)*reply.Seconds()) / float64(max(survey.Sessions, 1))
}

// liveSessions is how many sessions a rate of arrivals keeps alive, by Little's law.
func liveSessions(survey workload.Survey, rate float64, reply time.Duration) int {
	return int(math.Round(rate * meanLife(survey, reply)))
}

// expectedTime says how long a step will take, if that is well beyond the plan. Few sessions need long for their turns.
// Many keep a server busy with their first requests and their last, for a time that is scaled from the step before.
func expectedTime(survey workload.Survey, load session.Load, sessions int, before []Step) string {
	const noticeable = 10 * time.Second
	forTurns := survey.TaskThinking / time.Duration(max(survey.Turns, 1)) * minTurns / time.Duration(max(sessions, 1))
	if load.Rate > 0 {
		forTurns = time.Duration(minTurns / load.Rate * float64(survey.Sessions) / float64(max(survey.Turns, 1)) * float64(time.Second))
	}
	total := max(load.Duration, load.Warmup+forTurns)
	if len(before) > 0 {
		last := before[len(before)-1]
		if waited := last.duration - load.Warmup - last.measured; waited > 0 && last.Verdict != unfinished && last.Sessions > 0 {
			total += time.Duration(float64(waited) * float64(sessions) / float64(last.Sessions))
		}
	}
	if total < load.Duration+noticeable {
		return ""
	}
	return fmt.Sprintf("; at the pace so far, it will take about %s", display.Span(total))
}
