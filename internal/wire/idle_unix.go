//go:build unix

package wire

import (
	"errors"
	"net"
	"syscall"
)

// stillIdle reports whether an idle connection has nothing to read: no close, and no reply that nobody asked for.
func stillIdle(c net.Conn) bool {
	raw, err := c.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		var one [1]byte
		_, _, peekErr = syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK) // Go's sockets never block
	})
	return err == nil && errors.Is(peekErr, syscall.EAGAIN)
}
