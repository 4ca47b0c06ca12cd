package schedule

import "time"

// slots holds the concurrency cap and its ramp-up.
type slots struct {
	total    int // in the whole run; 0 is no cap
	ramp     time.Duration
	unused   int // the next slot of this shard that has had no session, numbered as in the whole run
	stride   int
	released timeQueue[struct{}]
}

func newSlots(config Config) slots {
	return slots{total: config.Concurrency, ramp: config.RampUp, unused: config.Shard, stride: config.Shards}
}

// none reports whether there are too few slots for this shard to get one. It holds only before the first take.
func (s *slots) none() bool { return s.total > 0 && s.unused >= s.total }

// opens returns when the ramp-up reaches the next unused slot.
func (s *slots) opens() time.Duration {
	switch {
	case s.total == 0:
		return 0
	case s.unused >= s.total:
		return Never
	}
	return Scale(s.ramp, float64(s.unused)/float64(s.total))
}

// nextFree returns since when the slot that take would pick has been free, or when one will be.
func (s *slots) nextFree(now time.Duration) time.Duration {
	if opens := s.opens(); opens <= now {
		return opens
	}
	return min(s.opens(), s.released.earliest())
}

// take prefers an unused slot, so that the load reaches its cap.
func (s *slots) take(now time.Duration) {
	if s.opens() <= now {
		s.unused += s.stride
	} else {
		s.released.pop()
	}
}

func (s *slots) release(at time.Duration) {
	if s.total > 0 {
		s.released.push(at, struct{}{})
	}
}
