package tokens

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestCount(t *testing.T) {
	for text, want := range map[string]int{"": 0, "hello world": 2, "Hello, world!": 4, "\xff": 1} {
		if got := Count(text); got != want {
			t.Errorf("Count(%q) = %d, want %d", text, got, want)
		}
	}
}

func TestCountOfALongRun(t *testing.T) {
	text := strings.Repeat("a", 5000)
	want, err := vocabulary().Count(text)
	if got := Count(text); err != nil || got != want {
		t.Errorf("got %d, want %d as uncut (%v)", got, want, err)
	}
}

func TestOnlyLongRunsAreCut(t *testing.T) {
	for unit, wantCut := range map[string]bool{
		"a": true, " ": true, "語": true, "/\n": true, "e\u0301": true, "!\u0301": true,
		"word ": false, `{"a":1},`: false, "日本語。": false, "7": false,
	} {
		text := strings.Repeat(unit, 4*maxRun)
		parts := slices.Collect(cutLongRuns(text))
		if strings.Join(parts, "") != text || (len(parts) > 1) != wantCut {
			t.Errorf("%q: %d parts, want cut %v and nothing lost", unit, len(parts), wantCut)
		}
		for _, part := range parts {
			if wantCut && len(part) > maxRun+len(unit) {
				t.Errorf("%q: a part has %d bytes", unit, len(part))
			}
		}
	}
}

// Equal MB/s at both sizes shows linear time.
func BenchmarkCountOneLetter(b *testing.B) {
	for _, size := range []int{1 << 16, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			text := strings.Repeat("a", size)
			b.SetBytes(int64(size))
			for b.Loop() {
				Count(text)
			}
		})
	}
}
