package session

import (
	"runtime/metrics"
	"time"
)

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
