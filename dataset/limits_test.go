package dataset

import (
	"errors"
	"io"
	"strings"
	"testing"

	"example.com/parley/dataset/internal/rows"
)

func TestMemoryLimit(t *testing.T) {
	long := strings.Repeat("a", 10_000)
	for _, c := range []struct{ start, repeat string }{
		{"", `{"input_length": 1}` + "\n"},
		{"", `{"text": "` + long + `"}`},
		{"", `{"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "` + long + `"}]}`},
		{"", `{"role": "system", "content": "s"}`},
		{"TIMESTAMP,ContextTokens,GeneratedTokens\n", "2024-05-10 18:15:46,1,1\n"},
	} {
		in := io.MultiReader(strings.NewReader(c.start), io.LimitReader(&endless{text: c.repeat}, 2<<20))
		if _, err := Open("-", Options{Stdin: in, MaxMemory: 1 << 20}); err == nil || !strings.Contains(err.Error(), "--max-file-memory") {
			t.Errorf("%.40s: got %v", c.repeat, err)
		}
		if _, err := guess(c.start+strings.Repeat(c.repeat, 50), Options{MaxMemory: 1 << 20}); err != nil {
			t.Errorf("%.40s, within the limit: %v", c.repeat, err)
		}
	}
}

func TestFileFarPastTheLimitIsRefusedEarly(t *testing.T) {
	// Each row holds about 10 kB, so 200 reach the limit.
	row := `{"text": "` + strings.Repeat("a", 10_000) + `"}` + "\n"
	if _, err := openChat(t, strings.Repeat(row, 190), Options{MaxMemory: 2 << 20}); err != nil {
		t.Error(err)
	}
	_, err := openChat(t, strings.Repeat(row, 400), Options{MaxMemory: 2 << 20})
	if located, ok := errors.AsType[rows.LineError](err); !ok || located.Line > 50 {
		t.Errorf("got %v, want a refusal within 50 rows", err)
	}
}

func TestCountLimits(t *testing.T) {
	t.Parallel()
	for want, text := range map[string]string{
		"hash_ids has 1000001 items": `{"hash_ids": [` + strings.Repeat("1,", 1_000_000) + "1]}",
		"more than 1000000 turns":    "session_id\n" + strings.Repeat("a\n", 1_000_001),
		`more than 5000000 of ","`:   "text,delay\n" + strings.Repeat(",", 5_100_000),
	} {
		if _, err := guess(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
