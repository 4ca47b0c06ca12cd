//go:build ship

package ship

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// prelude stands in for what a block would build or fetch. A make target must still exist.
const prelude = `set -euo pipefail
make() { command make -C "$SHIP_ROOT" --dry-run "$@" >/dev/null; }
git() { [[ $1 == clone ]]; }
go() { [[ $1 == install && -d $SHIP_ROOT/$2 ]]; }
`

// TestDocsRun runs the blocks of a page in order and in one folder, as a reader would. Pages run side by side.
func TestDocsRun(t *testing.T) {
	env, bin := standInEnv(t, build(t))
	checkout, err := filepath.Abs(root)
	check(t, err)
	env = append(env, "PATH="+bin+":"+os.Getenv("PATH"), "SHIP_ROOT="+checkout)
	scratch := func(t *testing.T) string {
		dir := t.TempDir()
		check(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(root, "examples"))))
		check(t, os.Symlink(filepath.Join(bin, "parley"), filepath.Join(dir, "parley")))
		return dir
	}

	for _, p := range pages(t) {
		if len(p.blocks) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			dir := scratch(t)
			for _, b := range p.blocks {
				t.Run(fmt.Sprint("line ", b.line), func(t *testing.T) { run(t, dir, env, "bash", "-c", prelude+b.script) })
			}
		})
	}

	examples, err := os.ReadDir(filepath.Join(root, "examples"))
	check(t, err)
	for _, entry := range examples {
		if entry.Name() == "kubernetes" || entry.Name() == "slurm" { // test/cluster runs them
			continue
		}
		if entry.Name() == "grafana" { // test/real runs its queries
			continue
		}
		if entry.Name() == "github-actions" { // make lint checks it
			continue
		}
		path := "examples/" + entry.Name()
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			run(t, scratch(t), env, "bash", "-c", prelude+exampleScript(t, path))
		})
	}
}

func exampleScript(t *testing.T, path string) string {
	switch {
	case path == "examples/delay-ratio.sh": // in full, each takes 40 s
		return "for load in concurrency rate; do " + path + " $load --duration 1s --warmup-duration 0s; done"
	case path == "examples/server.json":
		return "parley profile --simulate --num-sessions 4 --artifact-dir runs; parley fit --check " + path + " runs/*"
	case strings.HasSuffix(path, ".yaml"):
		return "parley config -f " + path
	case strings.HasSuffix(path, ".csv"), strings.HasSuffix(path, ".json"), strings.HasSuffix(path, ".jsonl"):
		return fmt.Sprintf("parley inspect %[1]s; parley profile --input-file %[1]s --session-concurrency 4 --session-delay-ratio 0", path)
	}
	t.Fatal("exampleScript does not know how to run it")
	return ""
}

// A user's module cannot import our internal packages, so the library's examples must do without them.
func TestDocsExamplesRunInAnotherModule(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs(root)
	check(t, err)
	dir := t.TempDir()
	for _, pkg := range []string{"session", "report/html"} {
		check(t, os.MkdirAll(filepath.Join(dir, pkg), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, pkg, "example_test.go"), []byte(read(t, root, pkg+"/example_test.go")), 0o644))
	}
	run(t, dir, os.Environ(), "go", "mod", "init", "user")
	run(t, dir, os.Environ(), "go", "work", "init", ".", checkout)
	run(t, dir, os.Environ(), "go", "test", "./...")
}
