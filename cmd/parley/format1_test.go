package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// savedRun copies testdata/format1, which stands for the folders that users keep: never edit or regenerate it.
// A new format gets a folder of its own.
func savedRun(t *testing.T) string { return copyOfRun(t, "testdata/format1") }

func copyOfRun(t *testing.T, folder string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// The figures were worked out from the records with Python's statistics module, by the definitions in docs/reference/metrics.md.
func TestFormat1StillOpens(t *testing.T) { checkFigures(t, "testdata/format1") }
func TestFormat2StillOpens(t *testing.T) { checkFigures(t, "testdata/format2") }

func checkFigures(t *testing.T, folder string) {
	var want map[string]float64
	data, err := os.ReadFile(folder + ".want.json")
	if err == nil {
		err = json.Unmarshal(data, &want)
	}
	if err != nil || len(want) == 0 {
		t.Fatal("no expected figures: ", err)
	}
	dir := copyOfRun(t, folder)
	var stdout, stderr bytes.Buffer
	if code := run(t.Context(), []string{"report", "--json", dir}, &stdout, &stderr); code != 0 {
		t.Fatalf("exit %d: %s", code, &stderr)
	}
	for path, figure := range want {
		text := lookup(stdout.Bytes(), path)
		if got, err := strconv.ParseFloat(text, 64); err != nil || math.Abs(got-figure) > 1e-5 {
			t.Errorf("%s is %s, want %v", path, text, figure)
		}
	}
	for _, name := range []string{"summary.json", "summary.csv", "report.html"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := savedRun(t)
	if err := os.WriteFile(filepath.Join(dir, "run.json"), []byte(`{"format": 99, "load": "reshaped"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"report", dir}, {"compare", "--artifact-dir", t.TempDir(), savedRun(t), dir}} {
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), args, &stdout, &stderr)
		said := strings.Join(strings.Fields(stderr.String()), " ")
		if code != exitUsage || stdout.Len() > 0 || !strings.Contains(said, "has format 99") || !strings.Contains(said, "use a newer Parley") {
			t.Errorf("%s: exit %d: %s%s", args[0], code, &stdout, said)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 3 {
		t.Errorf("the folder was written to: it has %v", files)
	}
}
