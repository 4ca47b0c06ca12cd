package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"example.com/parley/internal/atomicfile"
	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

// Format is the version of the folder of a run without sub-agents.
const Format = 1

// formatWithSubAgents keeps older releases from taking the sessions of a task for one.
const formatWithSubAgents = 2

// Run describes a run: the content of run.json. It holds no secret.
type Run struct {
	Format  int    `json:"format"`
	Version string `json:"version"` // of Parley
	RunID   string `json:"run_id"`
	Salt    string `json:"salt"`
	Digest  string `json:"workload_digest"` // of the sessions, before salt, delay ratio and sharding

	Shard   *session.Shard `json:"shard,omitempty"`    // set if the folder holds only this share of the run
	StartAt *time.Time     `json:"start_at,omitempty"` // when the sessions were to start, if that was given

	StartedAt time.Time  `json:"started_at"`         // the zero of the schedule
	EndedAt   *time.Time `json:"ended_at,omitempty"` // absent after a kill
	Stopped   string     `json:"stopped,omitempty"`  // why the run ended early, if it did
	// Queued counts the sessions that were still waiting for a slot at the end of Load.DurationMS.
	Queued int `json:"queued_sessions,omitempty"`

	Models    []string `json:"models"`
	URLs      []string `json:"urls"`
	Simulated bool     `json:"simulated"`
	Streaming bool     `json:"streaming"`
	Clock     string   `json:"clock"`     // of received tokens: "kernel", "user" or "virtual"
	Tokenizer string   `json:"tokenizer"` // what counts where the server does not: "embedded" or a name
	Load      Load     `json:"load"`
	Goodput   []Limit  `json:"goodput,omitempty"` // at most one for each metric
	Gate      *Gate    `json:"gate,omitempty"`    // nil unless one was asked for

	Predicted *Prediction `json:"predicted,omitempty"` // set if no server was measured

	Command   []string        `json:"command"`             // repeats the run
	Settings  json.RawMessage `json:"settings,omitempty"`  // the value of each flag
	Preflight json.RawMessage `json:"preflight,omitempty"` // what was learnt of the server
}

// Gate is what a run must meet to pass.
type Gate struct {
	Attainment   float64 `json:"attainment,omitempty"` // the least share of good turns
	MaxErrorRate float64 `json:"max_error_rate"`
}

// Load is the shape of a run's load, as far as its figures depend on it.
type Load struct {
	Concurrency int     `json:"concurrency,omitempty"`  // 0: no cap
	Rate        float64 `json:"session_rate,omitempty"` // arrivals a second
	Speedup     float64 `json:"speedup,omitempty"`      // set if the run followed a trace's timestamps
	Timestamps  string  `json:"timestamps,omitempty"`   // which of them it followed: "all", or each session's "first"
	DurationMS  float64 `json:"duration_ms,omitempty"`  // after which nothing was sent
	MaxDelayMS  float64 `json:"max_delay_ms,omitempty"`
	DelayRatio  float64 `json:"delay_ratio"`
	RampUpMS    float64 `json:"ramp_up_ms,omitempty"` // over which the slots open
}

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
	if head.Format > formatWithSubAgents {
		return Run{}, fmt.Errorf("%s has format %d, and this Parley reads only up to format %d: use a newer Parley", path, head.Format, formatWithSubAgents)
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
