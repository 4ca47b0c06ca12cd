package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root is the absolute path of the repository. A suite starts two folders below it.
var Root, _ = filepath.Abs("../..")

// Parley is the path of the binary under test, once [Main] has built it.
var Parley string

// Main builds the binary with build, which writes it to the given path, and then runs the tests.
func Main(m *testing.M, build func(path string) error) {
	dir, err := os.MkdirTemp("", "parley-test-")
	if err == nil {
		Parley = filepath.Join(dir, "parley")
		if err = build(Parley); err == nil {
			m.Run()
		}
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building parley:", err)
		os.Exit(1)
	}
}

// Build compiles the checkout's binary to path.
func Build(path string) error {
	cmd := exec.Command("go", "build", "-o", path, "./cmd/parley")
	cmd.Dir, cmd.Env = Root, append(os.Environ(), "CGO_ENABLED=0")
	_, err := Output(cmd)
	return err
}
