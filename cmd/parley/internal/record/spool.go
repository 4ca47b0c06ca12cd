package record

import (
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// batchSize is how many bytes collect before the reader is woken. Waking it for each token would cost more
// than reading the token, and waiting for the end would keep whole streams in memory.
const batchSize = 32 << 10

// chunk is what one read of a body returned, or the part of it on one page, and when it came.
type chunk struct {
	data []byte
	at   time.Time
}

// chunkCost is what a chunk is charged apart from its bytes.
const chunkCost = 64

// pageBytes leaves room for the other fields of a page in 4 KiB.
const pageBytes = 4000

// page holds chunks and their bytes. Pages are reused, because a garbage collection delays every stream.
type page struct {
	chunks []chunk
	read   int // the number of chunks that the reader has finished
	used   int
	data   [pageBytes]byte
}

var pagePool = sync.Pool{New: func() any { return new(page) }}

// add copies as much of data as fits, and returns the rest.
func (p *page) add(data []byte, at time.Time) (rest []byte) {
	n := copy(p.data[p.used:], data)
	p.chunks = append(p.chunks, chunk{p.data[p.used:][:n], at})
	p.used += n
	return data[n:]
}

func (p *page) release() {
	p.chunks, p.read, p.used = p.chunks[:0], 0, 0
	pagePool.Put(p)
}

// spool is a pipe whose writer never waits. If memory runs out, it drops the rest and says so.
type spool struct {
	memory *semaphore.Weighted
	ready  chan struct{} // holds a signal once there is a batch or the end

	mutex            sync.Mutex
	pages            []*page
	held             int64 // the cost of pages
	closed, overflow bool

	// These are the reader's.
	batch     []*page
	batchCost int64
	arrived   time.Time // when the bytes of the last Read came
}

func (s *spool) init(memory *semaphore.Weighted) {
	s.memory, s.ready = memory, make(chan struct{}, 1)
}

func (s *spool) write(data []byte) {
	now, cost := time.Now(), int64(len(data))+chunkCost
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return
	case s.memory.TryAcquire(cost):
		s.held += cost
		s.store(data, now)
	default:
		s.closed, s.overflow = true, true
	}
	if s.closed || s.held >= batchSize {
		s.wake()
	}
}

func (s *spool) store(data []byte, at time.Time) {
	for len(data) > 0 {
		if n := len(s.pages); n == 0 || s.pages[n-1].used == pageBytes {
			s.pages = append(s.pages, pagePool.Get().(*page))
		}
		data = s.pages[len(s.pages)-1].add(data, at)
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
	first := s.batch[0]
	c := &first.chunks[first.read]
	n := copy(p, c.data)
	if s.arrived, c.data = c.at, c.data[n:]; len(c.data) == 0 {
		first.read++
	}
	if first.read == len(first.chunks) {
		s.batch[0], s.batch = nil, s.batch[1:]
		first.release()
	}
	return n, nil
}

// take swaps the reader's batch for the pages that were written since.
func (s *spool) take() (closed bool) {
	for _, unread := range s.batch {
		unread.release()
	}
	s.memory.Release(s.batchCost)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.batch, s.batchCost, s.pages, s.held = s.pages, s.held, nil, 0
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
