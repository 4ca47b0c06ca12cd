//go:build unix

package runner

import (
	"errors"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// openFileLimit needs to raise nothing: Go lifts the soft limit to the hard one at start-up.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// lockedElsewhere tries to lock file, and reports whether another holds the lock.
// On a file system without locks, nobody does.
func lockedElsewhere(file *os.File) bool { return wouldBlock(file, unix.LOCK_EX) }

// inUse reports whether a process holds the lock on the file at path.
func inUse(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return wouldBlock(file, unix.LOCK_SH)
}

func wouldBlock(file *os.File, lock int) bool {
	return errors.Is(unix.Flock(int(file.Fd()), lock|unix.LOCK_NB), unix.EWOULDBLOCK)
}
