//go:build !unix

package runner

import (
	"errors"
	"os"
)

func openFileLimit() int { return 0 }

// lockedElsewhere is false, since on Windows an open file is its own lock.
func lockedElsewhere(*os.File) bool { return false }

// inUse relies on Windows refusing to remove an open file. It removes a mark that a killed run left.
func inUse(path string) bool {
	err := os.Remove(path)
	return err != nil && !errors.Is(err, os.ErrNotExist)
}
