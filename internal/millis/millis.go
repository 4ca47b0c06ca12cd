// Package millis converts between durations and the milliseconds of files and flags.
package millis

import (
	"math"
	"time"
)

// Of returns d in milliseconds, to the microsecond.
func Of(d time.Duration) float64 {
	return float64(d.Round(time.Microsecond).Microseconds()) / 1000
}

// Duration returns ms milliseconds as a duration.
func Duration(ms float64) time.Duration {
	return time.Duration(math.Round(ms * float64(time.Millisecond)))
}
