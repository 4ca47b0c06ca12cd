package dataset

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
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
