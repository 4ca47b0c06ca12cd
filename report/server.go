package report

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/internal/runfolder"
)

// ServerSample is one reading of a server's own metrics: a line of server_metrics.jsonl. Nil stands for not reported.
type ServerSample struct {
	At      time.Time `json:"at"`
	URL     string    `json:"url"`
	Queued  *float64  `json:"queued,omitempty"`
	Running *float64  `json:"running,omitempty"`
	KVUse   *float64  `json:"kv_use,omitempty"` // from 0 to 1
}

// ServerLoad sums up one server's samples from the first measured send to the last end.
type ServerLoad struct {
	URL     string `json:"url"`
	Samples int    `json:"samples"`
	Queued  Gauge  `json:"queued,omitzero"`
	Running Gauge  `json:"running,omitzero"`
	KVUse   Gauge  `json:"kv_use,omitzero"`
}

// Gauge sums up the samples of one quantity. Count is 0 if the server does not report it.
type Gauge struct {
	Count int     `json:"count"`
	Avg   float64 `json:"avg"`
	Max   float64 `json:"max"`
}

func (g *Gauge) add(value *float64) {
	if value != nil {
		g.Count++
		g.Avg += (*value - g.Avg) / float64(g.Count)
		g.Max = max(g.Max, *value)
	}
}

// AddServerSample appends a sample to its file at once. A failure does not harm the run's records.
func (w *Writer) AddServerSample(sample ServerSample) error {
	file, err := os.OpenFile(filepath.Join(w.dir, runfolder.ServerFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(sample), file.Close())
}

// EachServerSample reads the run's samples, if it has any; those of one URL in one folder come in order of time.
// It passes over broken lines, since samples are only an aid.
func (s *Summary) EachServerSample(visit func(ServerSample)) error {
	for _, dir := range s.dirs {
		if err := readServerSamples(filepath.Join(dir, runfolder.ServerFile), visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func readServerSamples(path string, visit func(ServerSample)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var sample ServerSample
		if json.Unmarshal(lines.Bytes(), &sample) == nil && !sample.At.IsZero() {
			visit(sample)
		}
	}
	return nil
}

func (s *Summary) serverLoads() (loads []ServerLoad, err error) {
	err = s.EachServerSample(func(sample ServerSample) {
		if !s.measured.holds(sample.At.UnixMicro()) {
			return
		}
		i, found := slices.BinarySearchFunc(loads, sample.URL, func(l ServerLoad, url string) int { return strings.Compare(l.URL, url) })
		if !found {
			loads = slices.Insert(loads, i, ServerLoad{URL: sample.URL})
		}
		load := &loads[i]
		load.Samples++
		load.Queued.add(sample.Queued)
		load.Running.add(sample.Running)
		load.KVUse.add(sample.KVUse)
	})
	return loads, err
}
