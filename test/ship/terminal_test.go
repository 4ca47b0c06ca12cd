//go:build ship

package ship

import (
	"os"
	"strings"
	"testing"
)

// docs/guides/install.md promises no escape codes in these cases.
func TestDocsPromiseOfPlainOutput(t *testing.T) {
	t.Parallel()
	binary := build(t)
	const commands = `"$PARLEY" --help && "$PARLEY" profile --simulate --num-sessions 1 --osl 100`
	for setting, redraws := range map[string]bool{"NO_COLOR=1": true, "TERM=dumb": false} {
		env := []string{"PATH=" + os.Getenv("PATH"), "PARLEY=" + binary, "TERM=xterm-256color", setting}
		// script gives the commands a terminal.
		out := run(t, t.TempDir(), env, "script", "--quiet", "--return", "--command", commands, os.DevNull)
		if strings.ContainsAny(out, "\x1b\u009b") || !strings.Contains(out, "turns ok") && !strings.Contains(out, "turn ok") {
			t.Errorf("%s: want a result with no escape code, got %q", setting, out)
		}
		if strings.Contains(strings.ReplaceAll(out, "\r\n", "\n"), "\r") != redraws {
			t.Errorf("%s: want a redrawn line to be %v, got %q", setting, redraws, out)
		}
	}
}

func TestDocsPromiseOfAPanel(t *testing.T) {
	t.Parallel()
	env := []string{"PATH=" + os.Getenv("PATH"), "PARLEY=" + build(t), "TERM=xterm-256color"}
	out := run(t, t.TempDir(), env, "script", "--quiet", "--return", "--command", `"$PARLEY" profile --simulate --num-sessions 1 --osl 100`, os.DevNull)
	if !strings.Contains(out, "1 live session") || !strings.Contains(out, "\r\x1b[JSimulated server") {
		t.Errorf("want a panel that is erased before the result, got %q", out)
	}
}
