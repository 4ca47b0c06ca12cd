package session

import (
	"sync"
	"time"
)

// opening follows the first turns of Load.WarmupSessions that are due within Load.Warmup. They meet a cold
// cache, and the queue that they leave is no part of a steady load: so the warm-up lasts until they have ended.
type opening struct {
	planned time.Time // the end of Load.Warmup

	mu      sync.Mutex
	pending int
	overrun time.Duration // how long after planned the latest of them ended
}

func (o *opening) add() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending++
}

// done notes the end of one turn, and returns the overrun so far.
func (o *opening) done() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending--
	o.overrun = max(time.Since(o.planned), 0)
	return o.overrun
}

func (o *opening) state() (over bool, overrun time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.pending == 0, o.overrun
}
