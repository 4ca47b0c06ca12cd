package wire

import (
	"os"
	"sync/atomic"
	"time"
)

const heartbeatInterval = 10 * time.Millisecond

// heartbeat finds out when this process was too busy to read. Stamps cannot tell: data that waits in a
// socket takes the stamp of its newest segment, so it looks fresh however long the rest has waited.
// The heartbeat goes through a pipe, and so waits for the poller as a socket's reader does.
type heartbeat struct {
	in        *os.File
	last      atomic.Int64 // beat, since origin
	lastStall atomic.Pointer[stall]
}

// stall is a stretch without beats, in times since origin.
type stall struct{ from, to int64 }

// startHeartbeat returns nil if there is no pipe to be had.
func startHeartbeat() *heartbeat {
	out, in, err := os.Pipe()
	if err != nil {
		return nil
	}
	h := &heartbeat{in: in}
	h.last.Store(int64(time.Since(origin)))
	go h.send()
	go h.receive(out)
	return h
}

func (h *heartbeat) send() {
	for beat := []byte{0}; ; time.Sleep(heartbeatInterval) {
		if _, err := h.in.Write(beat); err != nil {
			return
		}
	}
}

func (h *heartbeat) receive(out *os.File) {
	defer func() { _ = out.Close() }()
	for beats := make([]byte, 512); ; {
		if _, err := out.Read(beats); err != nil {
			return
		}
		h.beat(int64(time.Since(origin)))
	}
}

func (h *heartbeat) beat(now int64) {
	if from, stalled := h.overdue(now); stalled {
		h.lastStall.Store(&stall{from, now})
	}
	h.last.Store(now)
}

func (h *heartbeat) overdue(now int64) (since int64, overdue bool) {
	due := h.last.Load() + int64(heartbeatInterval)
	return due, now-due > int64(heartbeatInterval)
}

// stalledSince returns the start of the stall that a read at now may have sat out, or else now.
func (h *heartbeat) stalledSince(now int64) int64 {
	if h == nil {
		return now
	}
	if since, overdue := h.overdue(now); overdue {
		return since
	}
	// The heartbeat may have been the first of many readers to wake.
	if s := h.lastStall.Load(); s != nil && now-s.to < min(s.to-s.from, int64(5*heartbeatInterval)) {
		return s.from
	}
	return now
}

func (h *heartbeat) stop() {
	if h != nil {
		_ = h.in.Close() // ends both goroutines
	}
}
