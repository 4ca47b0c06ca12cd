package session

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRunningOutOfFilesIsNoOutage(t *testing.T) {
	for message, down := range map[string]bool{"connect: connection refused": true, "socket: too many open files": false} {
		synctest.Test(t, func(t *testing.T) {
			var o outage
			rec := Record{Status: Failed}
			rec.Error = &Failure{Kind: KindConnect, Message: message}
			_ = o.check(rec)
			time.Sleep(time.Minute)
			if err := o.check(rec); (err != nil) != down {
				t.Errorf("%s: got %v", message, err)
			}
		})
	}
}
