package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// largeHeap is the size from which a file's sessions are worth collecting often for the rest of a command.
const largeHeap = 100 << 20

// collectOften keeps garbage to a percentage of the heap, unless the user has set GOGC.
// By default Go lets a heap double, and a large file is most of it.
func collectOften(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}

func isHeapLarge() bool {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64() >= largeHeap
}
