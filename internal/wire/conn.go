package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const longStall = time.Second

// origin lets a monotonic time be stored as one integer.
var origin = time.Now()

// Watch collects the times of one request. It is safe for concurrent use, as net/http writes,
// reads headers and reads the body in three goroutines.
type Watch struct {
	sent, arrived atomic.Int64 // since origin; 0 is not yet
	lag           atomic.Int64
	maxWait       atomic.Int64 // that the bytes now being read can have waited in a stall
	stamp         atomic.Int64 // of the last read
}

// Attach makes w the watch of the connection under c, until another takes its place.
// A connection that no Dialer made is left alone.
func (w *Watch) Attach(c net.Conn) {
	for {
		switch layer := c.(type) {
		case *conn:
			layer.watch.Store(w)
			return
		case interface{ NetConn() net.Conn }:
			c = layer.NetConn()
		default:
			return
		}
	}
}

// Sent returns when the first write began, if there was one.
func (w *Watch) Sent() (time.Time, bool) {
	sent := w.sent.Load()
	return origin.Add(time.Duration(sent)), sent != 0
}

// Arrived returns when the bytes last read reached this machine. It never runs backwards.
func (w *Watch) Arrived() time.Time { return origin.Add(time.Duration(w.arrived.Load())) }

// Lag returns the longest that bytes waited to be read, or may have, if any were read.
func (w *Watch) Lag() (time.Duration, bool) {
	return time.Duration(w.lag.Load()), w.arrived.Load() != 0
}

// Merged says that the last read held several events. Its stamp is true only of the last of them.
func (w *Watch) Merged() { w.lag.Store(max(w.lag.Load(), w.maxWait.Load())) }

// received notes a read. The stamp is in Unix nanoseconds, or 0 if the kernel gave none.
func (w *Watch) received(stamp int64, p *heartbeat) {
	now := time.Now()
	elapsed := int64(now.Sub(origin))
	if stamp == 0 {
		w.note(elapsed, 0, p.stalledSince(elapsed))
		w.Merged() // with no stamp, any read may have sat out a stall
		return
	}
	// The stamp is wall-clock time, which can step: use it only as an age, and within bounds.
	age := max(now.UnixNano()-stamp, 0)
	if stamp == w.stamp.Swap(stamp) {
		age = elapsed - w.arrived.Load() // more of the same segment
	}
	w.note(elapsed, age, p.stalledSince(elapsed))
}

func (w *Watch) note(now, age, stalledSince int64) {
	earliest := max(w.sent.Load(), w.arrived.Load())
	arrived := max(now-age, earliest)
	if stalledSince < now {
		// It may take several reads to catch up, and the first of them waited longest.
		w.maxWait.Store(max(w.maxWait.Load(), now-max(stalledSince, earliest)))
	} else {
		w.maxWait.Store(0)
	}
	w.lag.Store(max(w.lag.Load(), now-arrived))
	// So long a stall may have held the sender too, as it does the simulator, and then even a fresh stamp is late.
	if w.maxWait.Load() >= int64(longStall) {
		w.Merged()
	}
	w.arrived.Store(arrived)
}

// conn reports its reads and writes to its watch. Only one goroutine may read at a time.
type conn struct {
	net.Conn
	stamped   bool // the kernel gives stamps
	stamps    stampReader
	heartbeat *heartbeat
	watch     atomic.Pointer[Watch]
	intact    atomic.Bool // it is watched for a reset, and has had none
	forget    func()      // ends that watch; may be nil
}

func (c *conn) Close() error {
	if c.forget != nil {
		c.forget()
	}
	return c.Conn.Close()
}

func (c *conn) Read(p []byte) (n int, err error) {
	var stamp int64
	if c.stamped {
		n, stamp, err = c.stamps.read(p)
	} else {
		n, err = c.Conn.Read(p)
	}
	c.received(n, stamp)
	return n, err
}

// received loads the watch only after the read: net/http starts one while the connection is still idle.
func (c *conn) received(n int, stamp int64) {
	if w := c.watch.Load(); w != nil && n > 0 {
		w.received(stamp, c.heartbeat)
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if w := c.watch.Load(); w != nil && w.sent.Load() == 0 {
		w.sent.Store(max(int64(time.Since(origin)), 1))
	}
	return c.Conn.Write(p)
}

const copySize = 32 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// ReadFrom writes the rest of a request body through a pooled buffer, where io.Copy would allocate one.
func (c *conn) ReadFrom(r io.Reader) (int64, error) {
	buf := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buf)
	return io.CopyBuffer(struct{ io.Writer }{c}, r, buf[:])
}

// Dialer makes connections that a Watch can be attached to.
type Dialer struct {
	dialer      net.Dialer
	stampSocket io.Closer // keeps the kernel stamping; nil if it cannot
	heartbeat   *heartbeat
	resets      *resets
}

// NewDialer returns a Dialer that gives up on a connection after timeout.
func NewDialer(timeout time.Duration) *Dialer {
	return &Dialer{dialer: net.Dialer{Timeout: timeout}, stampSocket: keepStamping(), heartbeat: startHeartbeat(), resets: watchResets()}
}

// KernelStamps reports whether arrival times come from the kernel rather than from the plain clock.
func (d *Dialer) KernelStamps() bool { return d.stampSocket != nil }

// DialContext connects as net.Dialer does.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	c, err := d.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (d *Dialer) dial(ctx context.Context, network, address string) (*conn, error) {
	c, err := d.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	watched := &conn{Conn: c, heartbeat: d.heartbeat}
	watched.stamped = watched.stamps.init(c)
	d.resets.add(watched)
	return watched, nil
}

// Close releases the Dialer. Its connections stay open.
func (d *Dialer) Close() {
	d.heartbeat.stop()
	d.resets.stop()
	if d.stampSocket != nil {
		_ = d.stampSocket.Close() // nothing was written to it
	}
}
