package sim

import (
	"context"
	"math"
	"time"
)

// A clock is one request's simulated time. Each deadline follows from the last,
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

// A semaphore has a fixed number of slots, which it gives out in order of arrival.
// Each free slot carries the simulated time at which it was released.
type semaphore chan time.Time

func newSemaphore(slots int) semaphore {
	s := make(semaphore, slots)
	for range slots {
		s <- time.Time{}
	}
	return s
}

func (s semaphore) acquire(ctx context.Context, c *clock) error {
	select {
	case freed := <-s:
		if freed.After(c.now) {
			c.now = freed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) release(c *clock) { s <- c.now }

// stop sets the clock back to the real time, for a request that was cancelled during a sleep.
func (c *clock) stop() {
	if now := time.Now(); now.Before(c.now) {
		c.now = now
	}
}

func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(math.Round(float64(d) * factor))
}
