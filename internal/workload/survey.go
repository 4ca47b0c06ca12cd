package workload

import (
	"context"
	"time"

	"example.com/parley/dataset"
)

// Survey is the size of a workload, known before it runs.
type Survey struct {
	Sessions, Turns int
	Input, Output   int  // new tokens, and tokens asked for
	Estimated       bool // Input includes text, whose tokens are guessed from its size
	Drawn           bool // some input has no length yet
	Unlimited       bool // some turn has no output limit
	LongestContext  int  // the largest prompt plus its reply, with a guess at the chat template
	LongestTurn     int  // the same without history
	LongestOutput   int

	Delays         int           // turns with a think time
	Thinks         bool          // some think time is above 0 before scaling
	Timed          bool          // some turn has a timestamp
	LastAt         time.Duration // the latest of them
	Thinking       time.Duration // of all sessions
	LongestSession time.Duration // the most thinking in one session
}

// Measure surveys src, or as much as it can until ctx is done. delay says how long each think time will last.
func Measure(ctx context.Context, src dataset.Source, delay func(time.Duration) time.Duration) Survey {
	var v Survey
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		v.add(src.At(i), delay)
	}
	return v
}

func (v *Survey) add(s dataset.Session, delay func(time.Duration) time.Duration) {
	v.Sessions++
	v.addTokens(s)
	var thinking time.Duration
	for _, turn := range s.Turns {
		v.Turns++
		if turn.At != nil {
			v.Timed, v.LastAt = true, max(v.LastAt, *turn.At)
		}
		if turn.Think != nil {
			v.Delays++
			v.Thinks = v.Thinks || *turn.Think > 0
			thinking += delay(*turn.Think)
		}
	}
	v.Thinking += thinking
	v.LongestSession = max(v.LongestSession, thinking)
}
