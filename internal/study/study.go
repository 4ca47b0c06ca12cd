// Package study keeps the runs of a command that plays several. Its subpackages are those commands.
package study

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"example.com/parley/internal/bench"
)

// Study is a series of runs under one folder.
type Study struct {
	Dir       string // <artifact-dir>/<command>-<UTC time>; made by the first run
	Log       io.Writer
	NoIsolate bool // let a run hit the caches of those before it

	artifactDir string
	runs        int
}

// New returns a Study that has not run anything yet.
func New(artifactDir, command string, log io.Writer) *Study {
	dir := bench.UnusedPath(filepath.Join(artifactDir, command+"-"+bench.Stamp(time.Now())))
	return &Study{Dir: dir, Log: log, artifactDir: artifactDir}
}

// Run plays cfg into <Dir>/<scenario>/<repeat>, as bench.Run does, and against a cold cache.
func (s *Study) Run(ctx context.Context, cfg bench.Config, scenario string, repeat int) (*bench.Result, error) {
	s.runs++
	if !s.NoIsolate {
		if !cfg.Isolate { // with the marker, the saved command and salt repeat the run
			cfg.Isolate, cfg.About.Command = true, append(slices.Clone(cfg.About.Command), "--mark-text")
		}
		cfg.Endpoint.Salt += "-" + strconv.Itoa(s.runs)
	}
	path := filepath.Join(s.Dir, bench.FolderName(scenario), strconv.Itoa(repeat))
	cfg.Dir = func([]string) bench.Folder { return bench.Folder{Path: path, ArtifactDir: s.artifactDir} }
	return bench.Run(ctx, cfg, s.Log)
}
