//go:build unix

package runner

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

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
