package sim

import (
	"context"
	"math"
	"time"
)

// A clock is one request's place in the ideal schedule. Each deadline follows from the last,
// not from when the goroutine woke, so late wake-ups do not add up.
type clock struct {
	now   time.Time
	timer *time.Timer
}

func (c *clock) sleep(ctx context.Context, d time.Duration) error {
	c.now = c.now.Add(d)
	left := time.Until(c.now)
	if left <= 0 {
		return ctx.Err()
	}
	if c.timer == nil {
		c.timer = time.NewTimer(left)
	} else {
		c.timer.Reset(left)
	}
	select {
	case <-c.timer.C:
		return nil
	case <-ctx.Done():
		c.timer.Stop()
		return ctx.Err()
	}
}

// A gate has a fixed number of places and a first-come queue for them.
// Each free place carries the time at which it came free, in the ideal schedule.
type gate chan time.Time

func newGate(places int) gate {
	g := make(gate, places)
	for range places {
		g <- time.Time{}
	}
	return g
}

func (g gate) enter(ctx context.Context, c *clock) error {
	select {
	case freed := <-g:
		if freed.After(c.now) {
			c.now = freed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave(c *clock) { g <- c.now }

// stop ends the schedule at the real time, for a request that left in mid-sleep.
func (c *clock) stop() {
	if now := time.Now(); now.Before(c.now) {
		c.now = now
	}
}

func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(math.Round(float64(d) * factor))
}
