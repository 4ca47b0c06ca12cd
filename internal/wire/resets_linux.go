package wire

import (
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// resets tells connections that the server has reset them. A reset that comes in together with
// the last data does not show in drained, and Go's poller wakes the reader only once for the two.
type resets struct {
	file   *os.File // an epoll instance that asks for nothing, and so hears only of errors and hang-ups
	raw    syscall.RawConn
	lastID atomic.Int32
	conns  sync.Map // *conn by id
}

// watchResets returns nil if there is no epoll instance to be had.
func watchResets() *resets {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	err = unix.SetNonblock(fd, true) // so that Go's poller waits for it
	r := &resets{file: os.NewFile(uintptr(fd), "resets")}
	if err == nil {
		r.raw, err = r.file.SyscallConn()
	}
	if err != nil {
		r.stop()
		return nil
	}
	go func() { _ = r.raw.Read(r.wakeReaders) }() // until stop
	return r
}

// add makes c intact until it is reset, if it can be watched.
func (r *resets) add(c *conn) {
	if r == nil || !c.stamped {
		return
	}
	id := r.lastID.Add(1)
	c.forget = func() { r.conns.Delete(id) }
	r.conns.Store(id, c)
	c.intact.Store(true)
	err := net.ErrClosed
	_ = r.raw.Control(func(poll uintptr) {
		_ = c.stamps.raw.Control(func(fd uintptr) {
			err = unix.EpollCtl(int(poll), unix.EPOLL_CTL_ADD, int(fd), &unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: id})
		})
	})
	if err != nil {
		c.intact.Store(false)
	}
}

// wakeReaders marks each connection that epoll reports as reset, and wakes its reader.
func (r *resets) wakeReaders(poll uintptr) (done bool) {
	var events [64]unix.EpollEvent
	for {
		n, _ := unix.EpollWait(int(poll), events[:], 0) // with no wait, no signal interrupts it
		if n <= 0 {
			return false
		}
		for _, event := range events[:n] {
			if found, ok := r.conns.Load(event.Fd); ok {
				c := found.(*conn)
				c.intact.Store(false)
				// On a dead socket this only wakes the reader, who still gets the data and then the error.
				_ = c.stamps.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
			}
		}
	}
}

func (r *resets) stop() {
	if r != nil {
		_ = r.file.Close() // nothing was written to it
	}
}
