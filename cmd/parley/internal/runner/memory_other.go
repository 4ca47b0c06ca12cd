//go:build !linux

package runner

func memoryLimit() float64 { return 0 }
