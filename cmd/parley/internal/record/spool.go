package record

import (
	"bytes"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// batchSize is how many bytes collect before the reader is woken. Waking it for each token would cost more
// than reading the token, and waiting for the end would keep whole streams in memory.
const batchSize = 32 << 10

// chunk is what one read of a body returned, and when.
type chunk struct {
	data []byte
	at   time.Time
}

func (c chunk) cost() int64 {
	const header = 64
	return int64(len(c.data)) + header
}

// spool is a pipe whose writer never waits. If memory runs out, it drops the rest and says so.
type spool struct {
	memory *semaphore.Weighted
	ready  chan struct{} // holds a signal once there is a batch or the end

	mutex            sync.Mutex
	chunks           []chunk
	held             int64 // the cost of chunks
	closed, overflow bool

	// These are the reader's.
	batch     []chunk
	batchCost int64
	arrived   time.Time // when the bytes of the last Read came
}

func (s *spool) init(memory *semaphore.Weighted) {
	s.memory, s.ready = memory, make(chan struct{}, 1)
}

func (s *spool) write(data []byte) {
	c := chunk{data, time.Now()}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return
	case s.memory.TryAcquire(c.cost()):
		c.data = bytes.Clone(data)
		s.chunks, s.held = append(s.chunks, c), s.held+c.cost()
	default:
		s.closed, s.overflow = true, true
	}
	if s.closed || s.held >= batchSize {
		s.wake()
	}
}

func (s *spool) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// await returns once there is something to read, or nothing more to come.
func (s *spool) await() {
	<-s.ready
	s.wake()
}

// close ends the writing. What was written can still be read.
func (s *spool) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	s.wake()
}

// Read returns no more than one chunk, so that arrived is the time of all that it returns.
func (s *spool) Read(p []byte) (int, error) {
	for len(s.batch) == 0 {
		<-s.ready
		if closed := s.take(); closed {
			s.wake()
			if len(s.batch) == 0 {
				return 0, io.EOF
			}
		}
	}
	c := &s.batch[0]
	n := copy(p, c.data)
	if s.arrived, c.data = c.at, c.data[n:]; len(c.data) == 0 {
		s.batch = s.batch[1:]
	}
	return n, nil
}

// take swaps the reader's batch for the chunks that were written since.
func (s *spool) take() (closed bool) {
	s.memory.Release(s.batchCost)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.batch, s.batchCost, s.chunks, s.held = s.chunks, s.held, nil, 0
	return s.closed
}

// discard frees what is unread, and reports whether any of the body was dropped. Only the reader may call it.
func (s *spool) discard() (overflow bool) {
	s.close()
	s.take()
	s.take()
	return s.overflow
}

// tee copies what is read from a body to a spool.
type tee struct {
	io.ReadCloser
	copy *spool
}

func (t tee) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	if n > 0 {
		t.copy.write(p[:n])
	}
	return n, err
}
