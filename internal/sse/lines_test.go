package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLines(t *testing.T) {
	long := strings.Repeat("é", 5000)
	r := NewReader(iotest.OneByteReader(strings.NewReader("a\r\n\nb\r\rc\n\r\n" + long + "\ntorn")))
	defer r.Release()
	var got []string
	err := r.Each(func(line []byte) bool {
		got = append(got, string(line))
		return true
	})
	if want := []string{"a", "", "b", "", "c", "", long, "torn"}; !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
		t.Errorf("got %.20q, %v; want %.20q", got, err, want)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestEndlessLine(t *testing.T) {
	if err := NewReader(endless(strings.Repeat("x", 1<<16))).Each(func([]byte) bool { return true }); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestALineDoesNotAllocate(t *testing.T) {
	r := NewReader(endless("data: {}\n\n"))
	allocations := func(lines int) float64 {
		return testing.AllocsPerRun(10, func() {
			left := lines
			_ = r.Each(func([]byte) bool { left--; return left > 0 })
		})
	}
	if few, many := allocations(2), allocations(2000); many != few {
		t.Errorf("%v allocations for 2 lines, and %v for 2,000", few, many)
	}
}
