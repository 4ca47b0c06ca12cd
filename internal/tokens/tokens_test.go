package tokens

import "testing"

func TestCount(t *testing.T) {
	for text, want := range map[string]int{"": 0, "hello world": 2, "Hello, world!": 4, "\xff": 1} {
		if got := Count(text); got != want {
			t.Errorf("Count(%q) = %d, want %d", text, got, want)
		}
	}
}
