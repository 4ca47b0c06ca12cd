//go:build race

package wire

import "syscall"

// tellRaceDetector says that what was read follows whatever wrote it. The detector learns that from
// syscall.Read alone, and would otherwise blame any test whose server runs in the same process.
func tellRaceDetector(fd uintptr) { _, _ = syscall.Read(int(fd), nil) }
