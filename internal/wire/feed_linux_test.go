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

// Each ending comes while the reader is busy, so it shares one wake-up with the data before it.
func TestFeedMissesNothingBehindOneWakeUp(t *testing.T) {
	burst := strings.Repeat("0123456789", 100)
	for name, c := range map[string]struct {
		end  func(client, server net.Conn) error
		want error
	}{
		"close": {func(_, server net.Conn) error { return server.Close() }, io.EOF},
		"reset": {func(_, server net.Conn) error {
			return errors.Join(server.(*net.TCPConn).SetLinger(0), server.Close())
		}, syscall.ECONNRESET},
		"cancel": {func(client, _ net.Conn) error {
			time.AfterFunc(200*time.Millisecond, func() { _ = client.Close() })
			return nil
		}, net.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, server, _ := pair(t)
			if !client.(*conn).stamped {
				t.Skip("no kernel stamps here")
			}
			defer time.AfterFunc(time.Minute, func() { _ = client.Close() }).Stop() // ends a feed that hangs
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
				}
				return buf
			})
			if err = errors.Join(ended, err); got != "a"+burst || !errors.Is(err, c.want) {
				t.Errorf("%d bytes, then %v; want %d, then %v", len(got), err, 1+len(burst), c.want)
			}
		})
	}
}
