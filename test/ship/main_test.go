//go:build ship

package ship

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

const root = "../.."

// These two are used so often that they get short names.
var check, read = harness.Must, harness.Read

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "parley" {
		os.Exit(m.Run())
	}
	if err := standIn(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run returns all that the command printed. A nil env is that of the test.
func run(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, env
	// Whatever a block leaves in the background ends with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	out, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// build returns the path of a binary made from the checkout.
func build(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "parley")
	check(t, harness.Build(binary))
	return binary
}
