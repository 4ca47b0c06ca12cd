package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Read returns the text of a file, whose path is given in parts.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}

// Only returns the one path that matches a pattern, which is given in parts.
func Only(t testing.TB, pattern ...string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	Must(t, err)
	if len(paths) != 1 {
		t.Fatalf("%s: got %q, want one", filepath.Join(pattern...), paths)
	}
	return paths[0]
}

// Decode parses JSON text.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.200q", err, text)
	}
	return value
}

// ReadJSON parses a JSON file.
func ReadJSON[T any](t testing.TB, path ...string) T {
	t.Helper()
	return Decode[T](t, Read(t, path...))
}

// ReadLines parses the JSON Lines file of that name in each folder. An empty file ends the test.
func ReadLines[T any](t testing.TB, name string, folders ...string) (values []T) {
	t.Helper()
	for _, folder := range folders {
		text := Read(t, folder, name)
		if text == "" {
			t.Fatalf("%s in %s is empty", name, folder)
		}
		for line := range strings.Lines(text) {
			values = append(values, Decode[T](t, line))
		}
	}
	return values
}
