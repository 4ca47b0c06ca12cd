package record

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

// The second spool writes on the pages that the first has released.
func TestSpoolKeepsBytesAndTimesAcrossPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := semaphore.NewWeighted(maxMemory)
		for _, sizes := range [][]int{{1, 3999, 4000, 4001, 200, 3 * batchSize, 7}, {150, 9000, 1}} {
			var s spool
			s.init(memory)
			start := time.Now()
			for i, size := range sizes {
				s.write(bytes.Repeat([]byte{byte(i)}, size))
				time.Sleep(time.Second)
			}
			s.close()

			buffer := make([]byte, 1500)
			for i, left := range sizes {
				for left > 0 {
					n, err := s.Read(buffer)
					if err != nil || n > left || bytes.Count(buffer[:n], []byte{byte(i)}) != n {
						t.Fatalf("write %d, with %d bytes left: read %v, %v", i, left, buffer[:n], err)
					}
					if got, want := s.arrived.Sub(start), time.Duration(i)*time.Second; got != want {
						t.Fatalf("write %d arrived after %v, want %v", i, got, want)
					}
					left -= n
				}
			}
			if n, err := s.Read(buffer); n != 0 || err == nil {
				t.Errorf("read %d bytes past the end, with error %v", n, err)
			}
			if s.discard() {
				t.Error("the spool dropped bytes")
			}
		}
		if !memory.TryAcquire(maxMemory) {
			t.Error("the spools still hold memory")
		}
	})
}
