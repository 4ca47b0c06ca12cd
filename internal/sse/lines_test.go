package sse

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLines(t *testing.T) {
	long := strings.Repeat("é", 5000)
	r := NewReader(iotest.OneByteReader(strings.NewReader("a\r\n\n" + long + "\ntorn")))
	defer r.Release()
	for _, want := range []string{"a", "", long} {
		if got, err := r.Line(); err != nil || string(got) != want {
			t.Fatalf("got %.20q, %v; want %.20q", got, err, want)
		}
	}
	if got, err := r.Line(); !errors.Is(err, io.EOF) || string(got) != "torn" {
		t.Errorf("got %q, %v at the end", got, err)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestEndlessLine(t *testing.T) {
	if _, err := NewReader(endless(strings.Repeat("x", 1<<16))).Line(); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestLineDoesNotAllocate(t *testing.T) {
	r := NewReader(endless("data: {}\n\n"))
	if n := testing.AllocsPerRun(1000, func() { _, _ = r.Line() }); n != 0 {
		t.Errorf("%v allocations a line", n)
	}
}
