package wire

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair returns the two ends of a watched connection.
func pair(t *testing.T) (client, server net.Conn, w *Watch) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	d := NewDialer(time.Minute)
	client, err = d.DialContext(t.Context(), "tcp", listener.Addr().String())
	must(t, err)
	server, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { _, _, _ = client.Close(), server.Close(), listener.Close(); d.Close() })
	w = new(Watch)
	w.Attach(client)
	return client, server, w
}

func TestLateReadKeepsArrivalTime(t *testing.T) {
	client, server, w := pair(t)
	if !client.(*conn).stamped {
		t.Skip("no kernel stamps here")
	}
	const delay = 50 * time.Millisecond
	for range 20 { // the kernel starts stamping a moment after it is asked to
		before := time.Now()
		_, err := server.Write([]byte("x"))
		must(t, err)
		after := time.Now()
		time.Sleep(delay)
		_, err = client.Read(make([]byte, 8))
		must(t, err)
		lag, _ := w.Lag()
		if at := w.Arrived(); at.After(before.Add(-time.Millisecond)) && at.Before(after.Add(delay/5)) && lag > delay/2 {
			return
		}
	}
	t.Error("no late read was dated to its write")
}

func TestReadDoesNotAllocate(t *testing.T) {
	client, server, _ := pair(t)
	buf := make([]byte, 1)
	allocations := testing.AllocsPerRun(200, func() {
		_, err := server.Write(buf)
		must(t, err)
		_, err = client.Read(buf)
		must(t, err)
	})
	if allocations != 0 {
		t.Errorf("%v allocations a read", allocations)
	}
	must(t, server.Close())
	if _, err := client.Read(buf); !errors.Is(err, io.EOF) {
		t.Errorf("read after close: %v", err)
	}
}

func TestSentIsTheFirstWrite(t *testing.T) {
	client, _, w := pair(t)
	if _, ok := w.Sent(); ok {
		t.Error("sent before any write")
	}
	before := time.Now()
	_, err := client.Write([]byte("a"))
	must(t, err)
	between := time.Now()
	_, err = client.Write([]byte("b"))
	must(t, err)
	if sent, ok := w.Sent(); !ok || sent.Before(before) || sent.After(between) {
		t.Errorf("sent %v, want from %v to %v", sent, before, between)
	}
}
