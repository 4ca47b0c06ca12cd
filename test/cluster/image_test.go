//go:build cluster && linux

package cluster

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var (
	root   string // of the repository
	parley string // the binary under test
)

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "parley-cluster-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	parley = filepath.Join(dir, "parley")
	if err := buildAsImage(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// buildAsImage runs the Dockerfile's build command, with parley as its output.
func buildAsImage() error {
	dockerfile, err := os.ReadFile(filepath.Join(root, "Dockerfile"))
	if err != nil {
		return err
	}
	match := regexp.MustCompile(`(?m)^RUN (.* go build .*-o )/out/parley( .*)$`).FindSubmatch(dockerfile)
	if match == nil {
		return errors.New("the Dockerfile has no line that builds /out/parley")
	}
	build := exec.Command("sh", "-c", fmt.Sprintf(`%s"$0"%s`, match[1], match[2]), parley)
	build.Dir = root
	_, err = output(build)
	return err
}

// The image has no loader and no libraries.
func TestImageBinaryIsStatic(t *testing.T) {
	file, err := elf.Open(parley)
	must(t, err)
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the binary has a %v segment", segment.Type)
		}
	}
}
