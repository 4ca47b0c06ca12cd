// Package study holds what the commands that play several runs (compare, capacity and diagnose) share:
// one folder for all their runs, a cold cache for each, and the short names of metrics in their tables.
package study

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
)

// Study is a series of runs under one folder.
type Study struct {
	ArtifactDir string
	Log         io.Writer
	NoIsolate   bool // let a run hit the caches of those before it

	dir  string // <artifact-dir>/<command>-<UTC time>
	made bool
	runs int
}

// New returns a Study that has not run anything yet.
func New(artifactDir, command string, log io.Writer) *Study {
	dir := filepath.Join(artifactDir, command+"-"+runner.Stamp(time.Now()))
	return &Study{dir: dir, Log: log, ArtifactDir: artifactDir}
}

// Dir returns the study's folder. The first call makes it, so that studies which start in the same second get one each.
// If it cannot be made, writing to it will say why.
func (s *Study) Dir() string {
	if !s.made {
		s.dir, _ = runner.NewFolder(s.dir)
		s.made = true
	}
	return s.dir
}

// Run plays cfg into <Dir>/<scenario>/<repeat>, as runner.Run does, and against a cold cache.
func (s *Study) Run(ctx context.Context, cfg runner.Config, scenario string, repeat int) (*runner.Result, error) {
	s.runs++
	if !s.NoIsolate {
		cfg = Cold(cfg, s.runs)
	}
	cfg.Dir = func([]string) runner.Folder {
		return runner.Folder{Path: filepath.Join(s.Dir(), runner.FolderName(scenario), strconv.Itoa(repeat)), ArtifactDir: s.ArtifactDir}
	}
	return runner.Run(ctx, cfg, s.Log)
}

// Cold gives the nth run of a series words of its own, so that it hits no cache that the others filled.
func Cold(cfg runner.Config, n int) runner.Config {
	if cfg.Predict != nil { // Every prediction starts cold.
		return cfg
	}
	if !cfg.Isolate { // With the marker, the saved command and salt repeat the run.
		cfg.Isolate, cfg.About.Command = true, append(slices.Clone(cfg.About.Command), "--mark-text")
	}
	cfg.Endpoint.Salt += "-" + strconv.Itoa(n)
	return cfg
}

// CutShort reports whether a run was interrupted, failed or was killed before its end.
func CutShort(s *report.Summary) bool { return s.Stopped != "" || !s.Complete }

// ShortNames holds the names of metrics for narrow tables, by key.
var ShortNames = map[string]string{
	report.TimeToFirstToken: "TTFT", report.TimeToSecondToken: "2nd token", report.InterTokenLatency: "ITL", report.RequestLatency: "Latency",
	report.ThroughputPerUser: "Tokens/s", report.MaxGap: "Pause", report.UserWait: "Wait",
	report.TaskLatency: "Task latency", report.TaskServerTime: "Task server time",
}
