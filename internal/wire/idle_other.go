//go:build !unix

package wire

import "net"

// stillIdle cannot look ahead here, so a closed connection shows only when it is used.
func stillIdle(net.Conn) bool { return true }
