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

	"example.com/parley/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m, buildAsImage) }

// buildAsImage runs the Dockerfile's build command, with path as its output.
func buildAsImage(path string) error {
	dockerfile, err := os.ReadFile(filepath.Join(harness.Root, "Dockerfile"))
	if err != nil {
		return err
	}
	match := regexp.MustCompile(`(?m)^RUN (.* go build .*-o )/out/parley( .*)$`).FindSubmatch(dockerfile)
	if match == nil {
		return errors.New("the Dockerfile has no line that builds /out/parley")
	}
	build := exec.Command("sh", "-c", fmt.Sprintf(`%s"$0"%s`, match[1], match[2]), path)
	build.Dir = harness.Root
	_, err = harness.Output(build)
	return err
}

// The image has no loader and no libraries.
func TestImageBinaryIsStatic(t *testing.T) {
	file, err := elf.Open(harness.Parley)
	harness.Must(t, err)
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the binary has a %v segment", segment.Type)
		}
	}
}
