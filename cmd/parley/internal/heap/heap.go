// Package heap tunes the garbage collector for the steps of a command that hold much data or must not pause.
// The setting is the whole process's, so the public packages leave it alone.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// largeHeap is the size from which a file's sessions are worth collecting often for the rest of a command.
const largeHeap = 100 << 20

// LimitGarbage keeps garbage to a percentage of the heap, unless the user has set GOGC.
// By default Go lets a heap double, and a large file or a long run's turns are most of it.
func LimitGarbage(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}

// AllowGarbage lets the given number of extra bytes build up between collections, whatever the heap's size.
// Go has no such setting, so this allocates a ballast: a block that counts as live heap but is never touched.
func AllowGarbage(bytes int) (restore func()) {
	ballast := make([]byte, bytes)
	return func() { runtime.KeepAlive(ballast) }
}

// IsLarge reports whether the heap has reached largeHeap.
func IsLarge() bool {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64() >= largeHeap
}
