package wire

import (
	"os"
	"sync/atomic"
	"time"
)

const pulsePeriod = 10 * time.Millisecond

// pulse finds out when this process was too busy to read. Stamps cannot tell: data that waits in a
// socket takes the stamp of its newest segment, so it looks fresh however long the rest has waited.
// The pulse goes through a pipe, and so waits for the poller as a socket's reader does.
type pulse struct {
	in   *os.File
	last atomic.Int64 // beat, since origin
	miss atomic.Pointer[stall]
}

// stall is a stretch without beats, in times since origin.
type stall struct{ from, to int64 }

// startPulse returns nil if there is no pipe to be had.
func startPulse() *pulse {
	out, in, err := os.Pipe()
	if err != nil {
		return nil
	}
	p := &pulse{in: in}
	p.last.Store(int64(time.Since(origin)))
	go p.send()
	go p.receive(out)
	return p
}

func (p *pulse) send() {
	for beat := []byte{0}; ; time.Sleep(pulsePeriod) {
		if _, err := p.in.Write(beat); err != nil {
			return
		}
	}
}

func (p *pulse) receive(out *os.File) {
	defer func() { _ = out.Close() }()
	for beats := make([]byte, 512); ; {
		if _, err := out.Read(beats); err != nil {
			return
		}
		p.beat(int64(time.Since(origin)))
	}
}

func (p *pulse) beat(now int64) {
	if from, stalled := p.overdue(now); stalled {
		p.miss.Store(&stall{from, now})
	}
	p.last.Store(now)
}

func (p *pulse) overdue(now int64) (since int64, overdue bool) {
	due := p.last.Load() + int64(pulsePeriod)
	return due, now-due > int64(pulsePeriod)
}

// stalledSince returns the start of the stall that a read at now may have sat out, or else now.
func (p *pulse) stalledSince(now int64) int64 {
	if p == nil {
		return now
	}
	if since, overdue := p.overdue(now); overdue {
		return since
	}
	// The pulse may have been the first of many readers to wake.
	if s := p.miss.Load(); s != nil && now-s.to < min(s.to-s.from, int64(5*pulsePeriod)) {
		return s.from
	}
	return now
}

func (p *pulse) stop() {
	if p != nil {
		_ = p.in.Close() // ends both goroutines
	}
}
