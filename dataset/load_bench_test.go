package dataset

import (
	"bufio"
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

// writeRows writes n native rows, each with its own id as long as a UUID.
func writeRows(b *testing.B, n int) string {
	path := filepath.Join(b.TempDir(), "rows.jsonl")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	for i := range n {
		_, _ = fmt.Fprintf(w, `{"session_id": "%036d", "delay": %d, "input_length": %d, "output_length": %d}`+"\n",
			i, i%5000, 1+i%900, 1+i%300)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	return path
}

func timeOpen(b *testing.B, path string, rows int) float64 {
	runtime.GC()
	start := time.Now()
	file, err := Open(path, Options{})
	if err != nil || file.Turns() != rows {
		b.Fatalf("%v, want %d turns", err, rows)
	}
	return time.Since(start).Seconds()
}

// timePython parses each line and keeps nothing, which is the least that Python can do.
func timePython(b *testing.B, path string) float64 {
	const script = `
import json, sys, time
start = time.perf_counter()
for line in open(sys.argv[1], encoding="utf-8"):
    json.loads(line)
print(time.perf_counter() - start, end="")`
	out, err := exec.Command("python3", "-c", script, path).Output()
	if err != nil {
		b.Skip("python3 is needed: ", err)
	}
	seconds, err := strconv.ParseFloat(string(out), 64)
	if err != nil {
		b.Fatal(err)
	}
	return seconds
}

// BenchmarkLoad is "make bench-load". It must run alone and once, as its peak is that of the process.
// Every row is a session, which costs the most.
func BenchmarkLoad(b *testing.B) {
	const rows = 1_000_000
	large, small := writeRows(b, rows), writeRows(b, rows/10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ours := timeOpen(b, large, rows)
	runtime.ReadMemStats(&after)
	peak := float64(after.Sys-before.Sys) / rows // Sys never falls

	tenth, python := timeOpen(b, small, rows/10), timePython(b, large)
	for range 2 {
		ours, tenth = min(ours, timeOpen(b, large, rows)), min(tenth, timeOpen(b, small, rows/10))
		python = min(python, timePython(b, large))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "s")
	b.ReportMetric(python, "python-s")
	b.ReportMetric(ours/python, "x-python")
	b.ReportMetric(ours/tenth, "x-tenth")
	b.ReportMetric(peak, "peak-B/row")
	if ours >= python || peak > 250 {
		b.Errorf("missed a target: %.2f× Python's time (below 1), %.0f bytes a row (at most 250)", ours/python, peak)
	}
}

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
	b.ReportMetric(timePython(b, path)/ours.Seconds(), "x-python")
}
