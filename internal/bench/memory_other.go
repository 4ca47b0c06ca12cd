//go:build !linux

package bench

func memoryLimit() float64 { return 0 }
