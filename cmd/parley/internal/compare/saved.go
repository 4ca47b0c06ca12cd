package compare

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
)

// Read returns the scenarios in dirs. Each is a run, sharded or not, a folder that holds one,
// a scenario's folder of numbered runs, or a study's folder of those.
func Read(dirs []string) ([]Group, error) {
	var groups []Group
	for _, dir := range dirs {
		found, err := readFolder(filepath.Clean(dir))
		if err != nil {
			return nil, err
		}
		groups = append(groups, found...)
	}
	paths := collect(groups, func(g Group) string { return g.Name })
	for i, name := range Distinct(shortest(paths)) {
		groups[i].Name = name
	}
	return groups, nil
}

// readFolder names each group by its path.
func readFolder(dir string) ([]Group, error) {
	if runs := repeatsIn(dir); runs != nil {
		g, err := readGroup(dir, runs)
		return []Group{g}, err
	}
	var groups []Group
	for _, child := range foldersIn(dir) {
		if runs := repeatsIn(child); runs != nil {
			g, err := readGroup(child, runs)
			if err != nil {
				return nil, err
			}
			groups = append(groups, g)
		}
	}
	if groups == nil {
		g, err := readGroup(dir, []string{dir})
		return []Group{g}, err
	}
	// The baseline of a study is the scenario that ran first.
	slices.SortStableFunc(groups, func(a, b Group) int {
		return a.Runs[0].Summary.Run.StartedAt.Compare(b.Runs[0].Summary.Run.StartedAt)
	})
	return groups, nil
}

func readGroup(name string, dirs []string) (Group, error) {
	g := Group{Name: name}
	for _, dir := range dirs {
		summary, err := report.Merge([]string{dir}, false)
		if err != nil {
			return g, err
		}
		g.Runs = append(g.Runs, &runner.Result{Dir: summary.Dir, Summary: summary})
	}
	return g, nil
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "run.json"))
	return err == nil
}

// repeatsIn returns the run folders 1, 2 and so on of a scenario.
func repeatsIn(dir string) (runs []string) {
	for _, child := range foldersIn(dir) {
		if isRun(child) && numbered(child) {
			runs = append(runs, child)
		}
	}
	slices.SortStableFunc(runs, func(a, b string) int { return len(a) - len(b) }) // 10 after 9
	return runs
}

func numbered(path string) bool {
	_, err := strconv.Atoi(filepath.Base(path))
	return err == nil
}

func foldersIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // reading dir as a run will say what is wrong
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// shortest names the paths by their last elements, or else by their folders' names, whichever first tells them apart.
func shortest(paths []string) []string {
	last := func(path string) string {
		if numbered(path) {
			return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
		}
		return filepath.Base(path)
	}
	folder := func(path string) string { return filepath.Base(filepath.Dir(path)) }
	for _, name := range []func(string) string{last, folder} {
		names := collect(paths, name)
		if !slices.Contains(names, ".") && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) {
			return names
		}
	}
	return paths
}
