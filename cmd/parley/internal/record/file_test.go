package record

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAppending(t *testing.T) {
	const line = `{"id":"0123456789abcdef","start":"2026-01-31T09:00:00Z"}` + "\n"
	long := line[:30] + strings.Repeat("x", 100_000)
	for before, kept := range map[string]string{
		"": "", line: line, line[:5]: "", line[:40]: "", line + line[:40]: line, line + long: line, line[:len(line)-1]: line,
	} {
		path := filepath.Join(t.TempDir(), "log")
		if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}
		f, err := openLog(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(f.writeLine([]byte(line)), f.Close()); err != nil {
			t.Fatal(err)
		}
		if after, _ := os.ReadFile(path); string(after) != kept+line || f.appends != (kept != "") || f.torn != (len(before) > len(kept)) {
			t.Errorf("%.99q became %.200q, %+v", before, after, f)
		}
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the mode is %v", info.Mode())
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for _, before := range []string{"notes", `{"id":"a","turns":[]}`, `{"id":"0123456789abcdef","turns":[]}` + "\n"} {
		path := filepath.Join(t.TempDir(), "log")
		if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := openLog(path)
		if after, _ := os.ReadFile(path); err == nil || string(after) != before {
			t.Errorf("%q became %q, %v", before, after, err)
		}
	}
}
