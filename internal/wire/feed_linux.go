package wire

// feed reads into p, and then into what took returns, until that is nil or the connection is closed from this side.
//
// Go's Read tries the socket before it waits, since it forgets earlier wake-ups when it starts. Between two
// tokens that try always fails, and costs a microsecond of each token's 15. feed stays within one Read instead, so
// took must not close c.
func (c *conn) feed(p []byte, took func(read []byte, err error) (next []byte)) error {
	r := &c.stamps
	wake := func(fd uintptr) (leave bool) {
		r.setBuffer(p)
		if !r.receive(fd) {
			return false
		}
		n, stamp, err := r.result()
		c.received(n, stamp)
		p = took(p[:n], err)
		return p == nil || !r.drained() || !c.intact.Load()
	}
	defer func() { r.vector.Base = nil }()
	for p != nil {
		if err := r.raw.Read(wake); err != nil {
			return err
		}
	}
	return nil
}
