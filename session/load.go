package session

import (
	"errors"
	"math"
	"time"
)

// Load says how sessions are played.
type Load struct {
	// Concurrency caps the live sessions; 0 is no cap. A session holds its slot while it thinks.
	Concurrency int
	// RampUp opens the slots evenly over this time.
	RampUp time.Duration
	// MaxDelay caps each think time, before DelayRatio; 0 is no cap.
	MaxDelay time.Duration
	// DelayRatio multiplies each think time; nil is 1, and 0 means no waiting.
	DelayRatio *float64
}

// Delay returns how long a think time lasts under this load.
func (l Load) Delay(think time.Duration) time.Duration {
	if l.MaxDelay > 0 {
		think = min(think, l.MaxDelay)
	}
	if l.DelayRatio == nil {
		return think
	}
	return scale(think, *l.DelayRatio)
}

func (l Load) check() error {
	if l.Concurrency < 0 || l.RampUp < 0 || l.MaxDelay < 0 || l.DelayRatio != nil && !(*l.DelayRatio >= 0) {
		return errors.New("session: no field of Load may be negative")
	}
	return nil
}

// forever bounds a scaled time, so that no factor makes it overflow.
const forever = 100 * 365 * 24 * time.Hour

func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(math.Round(min(float64(d)*factor, float64(forever))))
}
