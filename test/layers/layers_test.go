// Package layers checks that every import points down.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "example.com/parley/"

// layers lists folders from the top down. A package may import from its own folder and from those below it.
var layers = []string{"cmd", "report", "synth", "session/endpoint", "session", "dataset", "internal"}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") })
}

func allowed(from, to string) bool {
	switch {
	case from == "internal/sim": // Tests check Parley against the simulator, so the two must not share a mistake.
		return false
	case to == "dataset": // Its types are what every layer works on.
		return true
	}
	return layerOf(from) >= 0 && layerOf(from) <= layerOf(to)
}

func TestImportsPointDown(t *testing.T) {
	root, imports := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "test/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				imports++
				if !allowed(path.Dir(name), to) {
					t.Errorf("%s imports %s, which is not below it", name, to)
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Fatalf("checked %d imports: %v", imports, err)
	}
}
