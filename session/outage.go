package session

import (
	"fmt"
	"strings"
	"time"
)

// outageTimeout is how long a run goes on while every turn fails to connect.
const outageTimeout = 10 * time.Second

// outage notices a server that is down. One that refuses new connections but still streams replies is only full.
type outage struct {
	endpoint Endpoint
	since    time.Time // of the first connect failure after the last sign of life, or zero
	received int64     // the endpoint's count at that time
}

// check returns an error if rec shows that the outage has lasted for outageTimeout.
func (o *outage) check(rec Record) error {
	if rec.Status != OK && rec.Status != Failed {
		return nil
	}
	var received int64
	if e, ok := o.endpoint.(interface{ Received() int64 }); ok {
		received = e.Received()
	}
	switch {
	case rec.Error == nil || rec.Error.Kind != KindConnect:
		o.since = time.Time{}
	case strings.Contains(rec.Error.Message, "too many open files"): // The fault is the client's, and says nothing of the server.
	case o.since.IsZero() || received != o.received:
		o.since, o.received = time.Now(), received
	case time.Since(o.since) >= outageTimeout:
		return fmt.Errorf("the server seems to be down: nothing but connect failures for %v (%s)", outageTimeout, rec.Error.Message)
	}
	return nil
}
