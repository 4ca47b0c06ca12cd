//go:build !linux

package main

import "errors"

func run([]string) error {
	return errors.New("the benchmarks need Linux, to pin processes and to read the kernel's stamps")
}
