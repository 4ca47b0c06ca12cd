package rows

import (
	"bytes"
	"errors"
	"fmt"
)

// LineError is an error on one line of a file.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("%d: %v", e.Line, e.Err) }
func (e LineError) Unwrap() error { return e.Err }

// AtLine returns err as a LineError.
func AtLine(line int, err error) error { return LineError{line, err} }

// LastLineError is an unfinished object on a file's last line, as a writer leaves it that is still running or was killed.
type LastLineError struct {
	Line int
	Err  error // a LineError
}

func (e LastLineError) Error() string { return e.Err.Error() }
func (e LastLineError) Unwrap() error { return e.Err }

// valueError is an error in one value, so that a record of many lines can name the right one.
type valueError struct {
	at  Value
	err error
}

func (e valueError) Error() string { return e.err.Error() }
func (e valueError) Unwrap() error { return e.err }

// Errorf returns an error that is located at v.
func (v Value) Errorf(format string, args ...any) error {
	return valueError{v, fmt.Errorf(format, args...)}
}

// Locate ties err to v, unless it is tied to a value already.
func (v Value) Locate(err error) error {
	if _, located := errors.AsType[valueError](err); located {
		return err
	}
	return valueError{v, err}
}

// linesBeforeError counts the line ends in text before the value that err is about, if that lies in text.
func linesBeforeError(text Value, err error) int {
	valueErr, ok := errors.AsType[valueError](err)
	offset := cap(text) - cap(valueErr.at) // slices of one buffer end together
	if !ok || len(valueErr.at) == 0 || offset < 0 || offset >= len(text) || &text[offset] != &valueErr.at[0] {
		return 0
	}
	return bytes.Count(text[:offset], []byte("\n"))
}
