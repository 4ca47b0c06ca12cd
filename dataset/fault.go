package dataset

import (
	"bytes"
	"errors"
	"fmt"
)

// valueError is a fault in one value, so that a record of many lines can name the right one.
type valueError struct {
	at  value
	err error
}

func (e valueError) Error() string { return e.err.Error() }
func (e valueError) Unwrap() error { return e.err }

func (v value) faultf(format string, args ...any) error {
	return valueError{v, fmt.Errorf(format, args...)}
}

// blame places err at v, unless it has a place already.
func (v value) blame(err error) error {
	if _, placed := errors.AsType[valueError](err); placed {
		return err
	}
	return valueError{v, err}
}

// linesBeforeFault counts the line ends in text before the value that err is about, if that lies in text.
func linesBeforeFault(text value, err error) int {
	fault, ok := errors.AsType[valueError](err)
	offset := cap(text) - cap(fault.at) // slices of one buffer end together
	if !ok || len(fault.at) == 0 || offset < 0 || offset >= len(text) || &text[offset] != &fault.at[0] {
		return 0
	}
	return bytes.Count(text[:offset], []byte("\n"))
}
