package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/parley/internal/atomicfile"
	"example.com/parley/internal/runfolder"
)

func writeRun(dir string, run Run) error {
	data, err := json.MarshalIndent(run, "", "  ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", runfolder.RunFile, err)
	}
	return atomicfile.Write(filepath.Join(dir, runfolder.RunFile), append(data, '\n'))
}

func readRun(dir string) (Run, error) {
	path := filepath.Join(dir, runfolder.RunFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Run{}, fmt.Errorf("%s is not a run folder: name the folder that holds %s and %s", dir, runfolder.RunFile, runfolder.TurnsFile)
	}
	if err != nil {
		return Run{}, err
	}
	// The format is read alone, since the other fields of a newer one may not fit Run.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return Run{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if head.Format > Format {
		return Run{}, fmt.Errorf("%s has format %d, and this Parley reads only up to format %d: use a newer Parley", path, head.Format, Format)
	}
	if head.Format < 1 {
		return Run{}, fmt.Errorf(`%s has no "format", so Parley did not write it: name a run folder`, path)
	}
	var run Run
	if err := json.Unmarshal(data, &run); err != nil {
		return Run{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if err := checkLimits(run.Goodput); err != nil {
		return Run{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if s := run.Shard; s != nil && (s.Index < 0 || s.Index >= s.Count || s.Count > MostShards) {
		return Run{}, fmt.Errorf("%s is damaged: there is no shard %d of %d", path, s.Index, s.Count)
	}
	return run, nil
}
