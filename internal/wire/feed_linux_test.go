package wire

import (
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

// timerless forbids deadlines: an ending that only a timer finds is dated late, or taken for a timeout.
type timerless struct {
	net.Conn
	t *testing.T
}

func (c timerless) SetReadDeadline(time.Time) error {
	c.t.Error("a read deadline was set")
	return nil
}

func reset(_, server net.Conn) error {
	return errors.Join(server.(*net.TCPConn).SetLinger(0), server.Close())
}

// Each ending comes while the reader is busy, so it shares one wake-up with the data before it.
func TestFeedMissesNothingBehindOneWakeUp(t *testing.T) {
	burst := strings.Repeat("0123456789", 100)
	for name, c := range map[string]struct {
		end  func(client, server net.Conn) error
		want error
		busy time.Duration
	}{
		"close":                       {func(_, server net.Conn) error { return server.Close() }, io.EOF, 0},
		"reset":                       {reset, syscall.ECONNRESET, 0},
		"reset, long before the read": {reset, syscall.ECONNRESET, 50 * time.Millisecond},
		"cancel": {func(client, _ net.Conn) error {
			time.AfterFunc(200*time.Millisecond, func() { _ = client.Close() })
			return nil
		}, net.ErrClosed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, server, _ := pair(t)
			if !client.(*conn).stamped {
				t.Skip("no kernel stamps here")
			}
			defer time.AfterFunc(time.Minute, func() { _ = client.Close() }).Stop() // ends a feed that hangs
			client.(*conn).Conn = timerless{client.(*conn).Conn, t}
			_, err := io.WriteString(server, "a")
			must(t, err)
			var got string
			var ended error
			buf := make([]byte, 100)
			err = client.(*conn).feed(buf, func(read []byte, err error) []byte {
				if got += string(read); err != nil {
					ended = err
					return nil
				}
				if got == "a" {
					_, err := io.WriteString(server, burst)
					must(t, errors.Join(err, c.end(client, server)))
					time.Sleep(c.busy)
				}
				return buf
			})
			if err = errors.Join(ended, err); got != "a"+burst || !errors.Is(err, c.want) {
				t.Errorf("%d bytes, then %v; want %d, then %v", len(got), err, 1+len(burst), c.want)
			}
		})
	}
}

func TestAClosedConnectionIsForgotten(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	d := NewDialer(time.Minute)
	t.Cleanup(func() { _ = listener.Close(); d.Close() })
	c, err := d.dial(t.Context(), "tcp", listener.Addr().String())
	must(t, err)
	if c.stamped && !c.intact.Load() {
		t.Error("a new connection is not watched for a reset")
	}
	must(t, c.Close())
	for id := range d.resets.conns.Range {
		t.Errorf("connection %v is still held", id)
	}
}
