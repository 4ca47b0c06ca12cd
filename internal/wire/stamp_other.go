//go:build !linux

package wire

import (
	"errors"
	"io"
	"net"
)

// Only Linux stamps what a TCP socket receives. Elsewhere a read takes the plain clock.

type stampReader struct{}

func keepStamping() io.Closer { return nil }

func (*stampReader) init(net.Conn) bool { return false }

func (*stampReader) read([]byte) (int, int64, error) { return 0, 0, errors.ErrUnsupported }

func (*conn) feed([]byte, func([]byte, error) []byte) error { return errors.ErrUnsupported }

type resets struct{}

func watchResets() *resets { return nil }

func (*resets) add(*conn) {}

func (*resets) stop() {}
