package main

import (
	"strings"

	"example.com/parley/dataset"
)

// fileFlags say how to read a file of sessions.
type fileFlags struct{}

func (f *fileFlags) open(call *invocation, path string, _ func(string) int) (*dataset.File, error) {
	file, err := dataset.Open(strings.TrimPrefix(path, "payload:"), dataset.Options{})
	if err != nil {
		return nil, usageError{err}
	}
	call.note(file.Notes...)
	return file, nil
}
