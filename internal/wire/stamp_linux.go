package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func enableStamps(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}

// keepStamping returns an unbound socket that asks for stamps. The kernel starts stamping a moment
// after the first socket asks and stops when the last one closes, so without it the first reply on
// a lone connection could have none.
func keepStamping() io.Closer {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if enableStamps(fd) != nil {
		_ = unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), "receive stamps")
}

// stampReader reads with recvmsg. It holds all that the call needs, so that a read allocates nothing.
type stampReader struct {
	raw      syscall.RawConn
	callback func(fd uintptr) bool
	header   unix.Msghdr
	vector   unix.Iovec
	control  struct {
		unix.Cmsghdr
		stamp       unix.Timespec
		queueHeader unix.Cmsghdr
		queued      int32 // bytes left in the socket; 1 if only the server's close is left
	}
	n     int
	errno syscall.Errno
}

// init reports whether c can give stamps. r must not move afterwards.
func (r *stampReader) init(c net.Conn) bool {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var refused error
	err = raw.Control(func(fd uintptr) {
		refused = enableStamps(int(fd))
		_ = unix.SetsockoptInt(int(fd), unix.SOL_TCP, unix.TCP_INQ, 1) // without it, drained is never true
	})
	if err != nil || refused != nil {
		return false
	}
	r.raw = raw
	r.callback = r.receive
	r.header.Iov = &r.vector
	r.header.SetIovlen(1)
	r.header.Control = (*byte)(unsafe.Pointer(&r.control))
	return true
}

// receive reports false if there is nothing to read yet.
func (r *stampReader) receive(fd uintptr) bool {
	for {
		r.header.SetControllen(int(unsafe.Sizeof(r.control)))
		// The socket never blocks, so the scheduler need not hear of the call.
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&r.header)), 0)
		if errno != unix.EINTR {
			tellRaceDetector(fd)
			r.n, r.errno = int(n), errno
			return errno != unix.EAGAIN
		}
	}
}

// read also returns when the last segment read arrived, in Unix nanoseconds, or 0 if that is unknown.
func (r *stampReader) read(p []byte) (n int, stamp int64, err error) {
	if len(p) == 0 {
		return 0, 0, nil
	}
	r.setBuffer(p)
	err = r.raw.Read(r.callback)
	r.vector.Base = nil
	if err != nil {
		return 0, 0, err
	}
	return r.result()
}

func (r *stampReader) setBuffer(p []byte) {
	r.vector.Base = &p[0]
	r.vector.SetLen(len(p))
}

// result returns what the last call of receive read.
func (r *stampReader) result() (n int, stamp int64, err error) {
	switch {
	case r.errno != 0:
		return 0, 0, os.NewSyscallError("read", r.errno)
	case r.n == 0:
		return 0, 0, io.EOF
	}
	if r.header.Controllen > 0 && r.control.Level == unix.SOL_SOCKET && r.control.Type == unix.SCM_TIMESTAMPNS {
		stamp = r.control.stamp.Nano()
	}
	return r.n, stamp, nil
}

// drained reports whether the kernel said that the last call of receive left nothing to read.
func (r *stampReader) drained() bool {
	c := &r.control
	return uintptr(r.header.Controllen) > unsafe.Offsetof(c.queued) &&
		c.queueHeader.Level == unix.SOL_TCP && c.queueHeader.Type == unix.TCP_CM_INQ && c.queued == 0
}
