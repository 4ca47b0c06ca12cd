//go:build !unix

package wire

import "net"

// quiet cannot look ahead here, so a closed connection shows only when it is used.
func quiet(net.Conn) bool { return true }
