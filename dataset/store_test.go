package dataset

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

const pythonParse = `
import json, sys, time
start = time.perf_counter()
for line in open(sys.argv[1]):
    json.loads(line)
print(time.perf_counter() - start)`

// BenchmarkMillionRows reports all the bytes allocated for a row, which bound the heap's peak, and how many
// times faster the file loads than Python's json parses it, keeping nothing.
func BenchmarkMillionRows(b *testing.B) {
	const rows = 1_000_000
	inSession := func(id int) string {
		return fmt.Sprintf(`{"session_id": "%036d", "delay": 1500, "input_length": 550, "output_length": 120}`, id)
	}
	for _, shape := range []struct {
		name string
		row  func(i int) string
	}{
		{"adjacent", func(i int) string { return inSession(i / 5) }},
		{"interleaved", func(i int) string { return inSession(i % (rows / 5)) }},
		{"an id a row", inSession},
		{"mooncake", func(i int) string {
			return fmt.Sprintf(`{"timestamp": %d, "input_length": 2000, "output_length": 120, "hash_ids": [0, 1, %[1]d, %[1]d]}`, i)
		}},
		{"bailian", func(i int) string { return strings.TrimSpace(bailianLine(i, i-1, i, 120)) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var text []byte
			for i := range rows {
				text = append(append(text, shape.row(i)...), '\n')
			}
			path := filepath.Join(b.TempDir(), "rows.jsonl")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			benchmarkOpen(b, path, rows)
		})
	}
}

func benchmarkOpen(b *testing.B, path string, rows int) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for b.Loop() {
		if _, err := Open(path, Options{}); err != nil {
			b.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*rows), "B/row")

	ours := b.Elapsed() / time.Duration(b.N)
	out, err := exec.CommandContext(b.Context(), "python3", "-c", pythonParse, path).Output()
	if err != nil {
		b.Logf("no comparison with Python: %v", err)
		return
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(seconds/ours.Seconds(), "x-python")
}
