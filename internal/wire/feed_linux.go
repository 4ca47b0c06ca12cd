package wire

import (
	"errors"
	"os"
	"time"
)

// recheck is the longest that feed trusts a socket to be empty. A reset that came in together with
// the last data does not show in drained, and wakes nobody a second time.
const recheck = time.Second

// feed reads into p, and then into what took returns, until that is nil or the connection is closed from this side.
//
// Go's Read tries the socket before it waits, since it forgets earlier wake-ups when it starts. Between two
// tokens that try always fails, and costs a tenth of a run's CPU. feed stays within one Read instead, so
// took must not close c.
func (c *conn) feed(p []byte, took func(read []byte, err error) (next []byte)) error {
	r := &c.stamps
	wake := func(fd uintptr) (leave bool) {
		r.aim(p)
		if !r.receive(fd) {
			return false
		}
		n, stamp, err := r.result()
		c.received(n, stamp)
		p = took(p[:n], err)
		return p == nil || !r.drained()
	}
	defer func() {
		r.vector.Base = nil
		_ = c.SetReadDeadline(time.Time{}) // it fails only on a closed connection, as the next read will
	}()
	for p != nil {
		_ = c.SetReadDeadline(time.Now().Add(recheck))
		if err := r.raw.Read(wake); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return nil
}
