//go:build unix

package runner

import (
	"math"
	"syscall"
)

// openFileLimit needs to raise nothing: Go lifts the soft limit to the hard one at start-up.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}
