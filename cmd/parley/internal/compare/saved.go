package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
)

// Read returns the scenarios in dirs. Each is a run, sharded or not, one of its files, a folder that holds one,
// a scenario's folder of numbered runs, or a study's folder of those.
func Read(dirs []string) ([]Group, error) {
	var groups []Group
	for _, dir := range dirs {
		dir, err := folderOf(filepath.Clean(dir))
		if err != nil {
			return nil, err
		}
		found, err := readFolder(dir)
		if err != nil {
			return nil, err
		}
		groups = append(groups, found...)
	}
	paths := mapSlice(groups, func(g Group) string { return g.Name })
	for i, name := range Distinct(shortestNames(paths)) {
		groups[i].Name = name
	}
	return groups, nil
}

// folderOf returns path, or the run folder around it if it is a file such as summary.json.
func folderOf(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		dir := filepath.Dir(path)
		own := []string{runfolder.SummaryFile, runfolder.CSVFile, runfolder.PageFile, runfolder.RunFile, runfolder.TurnsFile, runfolder.MarkdownFile}
		if !slices.Contains(own, filepath.Base(path)) || !runfolder.IsRun(dir) {
			return "", fmt.Errorf("%s is not a file of a run folder, and intervals need every turn: keep the whole folder, with its %s and %s, and name that",
				path, runfolder.RunFile, runfolder.TurnsFile)
		}
		return dir, nil
	}
	return path, nil
}

// readFolder names each group by its path.
func readFolder(dir string) ([]Group, error) {
	var scenarios []string
	if repeatsIn(dir) == nil {
		scenarios = slices.DeleteFunc(runfolder.Folders(dir), func(child string) bool { return repeatsIn(child) == nil })
	}
	if len(scenarios) == 0 {
		scenarios = []string{dir}
	}
	groups := make([]Group, len(scenarios))
	for i, path := range scenarios {
		groups[i].Name = path
		runs := repeatsIn(path)
		if runs == nil {
			runs = []string{path}
		}
		for _, run := range runs {
			summary, err := report.Merge([]string{run}, false)
			if err != nil {
				return nil, err
			}
			groups[i].Runs = append(groups[i].Runs, &runner.Result{Dir: summary.Dir, Summary: summary})
		}
	}
	// The baseline of a study is the scenario that ran first.
	slices.SortStableFunc(groups, func(a, b Group) int {
		return a.Runs[0].Summary.Run.StartedAt.Compare(b.Runs[0].Summary.Run.StartedAt)
	})
	return groups, nil
}

// repeatsIn returns the run folders 1, 2 and so on of a scenario.
func repeatsIn(dir string) (runs []string) {
	for _, child := range runfolder.Folders(dir) {
		if runfolder.HasRunFile(child) && numbered(child) {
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

// shortestNames names the paths by their last elements, or else by those of the nearest folders above them that tell them apart.
func shortestNames(paths []string) []string {
	last := func(path string) string {
		if numbered(path) {
			return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
		}
		return filepath.Base(path)
	}
	names, folders := mapSlice(paths, last), paths
	for slices.Contains(names, ".") || len(unique(names)) < len(names) {
		above := mapSlice(folders, filepath.Dir)
		if slices.Equal(above, folders) {
			return paths
		}
		names, folders = mapSlice(above, filepath.Base), above
	}
	return names
}
