package session

import (
	"context"
	"runtime/metrics"
	"time"
)

// slots holds the concurrency cap. One goroutine takes slots; any may give one back.
type slots struct {
	start  time.Time
	ramp   time.Duration
	total  int // 0: no cap
	next   int // the slot to open next, numbered as in the whole run
	stride int
	freed  chan time.Time
}

func newSlots(start time.Time, load Load, sessions int) *slots {
	freed := make(chan time.Time, min(load.Concurrency/load.Shard.stride()+1, sessions))
	return &slots{start: start, ramp: load.RampUp, total: load.Concurrency, next: load.Shard.Index, stride: load.Shard.stride(), freed: freed}
}

// take waits for a slot and says since when it has been free.
func (s *slots) take(ctx context.Context) (since time.Time, ok bool) {
	if s.total == 0 {
		return s.start, true
	}
	var opening <-chan time.Time
	opens := s.start.Add(scale(s.ramp, float64(s.next)/float64(s.total)))
	if s.next < s.total {
		wait := time.Until(opens)
		if wait <= 0 {
			s.next += s.stride
			return opens, true
		}
		opening = time.After(wait)
	}
	select {
	case <-opening:
		s.next += s.stride
		return opens, true
	case since = <-s.freed:
		return since, true
	case <-ctx.Done():
		return time.Time{}, false
	}
}

func (s *slots) give(at time.Time) {
	if s.total > 0 {
		s.freed <- at
	}
}

// pacer spreads a burst of session starts. A receive stamp is true only if its socket is read
// before the next chunk arrives, and thousands of starts at once would keep the readers waiting.
type pacer struct {
	last  time.Time
	burst int
}

const (
	burstSize  = 16
	burstPause = time.Millisecond
	maxPauses  = 50 // in a row, so that a process that is always busy still starts its sessions
)

// pause holds back a session that was already due when the one before it started.
func (p *pacer) pause(ready time.Time) {
	if ready.After(p.last) {
		p.burst = 0
	}
	if p.burst == burstSize {
		time.Sleep(burstPause)
		for n := 1; n < maxPauses && busy(); n++ {
			time.Sleep(burstPause)
		}
		p.burst = 0
	}
	p.burst++
	p.last = time.Now()
}

// busy reports whether goroutines queue for a CPU. Until none does, Go hardly looks at its sockets.
func busy() bool {
	const few = 4
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return runnable[0].Value.Kind() == metrics.KindUint64 && runnable[0].Value.Uint64() > few
}

// sleepUntil reports whether t came before ctx was done.
func sleepUntil(ctx context.Context, t time.Time) bool {
	if wait := time.Until(t); wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
