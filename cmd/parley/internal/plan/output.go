package plan

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
)

type outputFlags struct {
	ArtifactDir  string                `aliases:"output-artifact-dir" default:"artifacts" help:"Where run folders go. An earlier run is moved to .previous, never overwritten."`
	ExportFile   string                `name:"profile-export-file" default:"profile_export.json" help:"Names the files in GenAI-Perf's format: x.json gives x_genai_perf.json and .csv."`
	SaveText     bool                  `help:"Also write text.jsonl, with each turn's new messages and reply."`
	JSON         bool                  `help:"Print only the result, as JSON."`
	MaxErrorRate cli.Optional[float64] `default:"0" help:"Exit with 1 if a larger share of the turns sent fails, from 0 to 1."`

	ServerMetrics cli.List `aliases:"server-metrics-url,server-metrics-urls" redact:"url" placeholder:"URL ..." help:"Sample queue depth, running requests and KV use from these Prometheus pages; auto stands for each --url, or the simulator."`
}

// folder names a run as GenAI-Perf does, since scripts look for it by that name.
func (f *Spec) folder(models []string, load string) runner.Folder {
	model := runner.FolderName(models[0])
	if len(models) > 1 {
		model += "_multi"
	}
	name := strings.TrimSuffix(strings.Join([]string{model, "openai", f.Server.EndpointType, load}, "-"), "-")
	return runner.Folder{Path: filepath.Join(f.Output.ArtifactDir, name), ArtifactDir: f.Output.ArtifactDir, Keeps: f.Output.isOtherExport}
}

// isOtherExport picks the exports of runs with another --profile-export-file.
// Sweep scripts collect those in one folder, and read them at the end.
func (f *outputFlags) isOtherExport(name string) bool {
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	export, ok := strings.CutSuffix(stem(name), "_genai_perf")
	return ok && export != stem(f.ExportFile)
}

// CheckErrorRate holds --max-error-rate against all turns, and against the measured ones, which a long warm-up would outnumber.
func (f *outputFlags) CheckErrorRate(s *report.Summary) error {
	check := func(failed, ended int, which string) error {
		if failed > 0 && float64(failed)/float64(ended) > f.MaxErrorRate.Value {
			return fmt.Errorf("%d of %d %s turns failed, more than --max-error-rate %v allows", failed, ended, which, f.MaxErrorRate.Value)
		}
		return nil
	}
	if err := check(s.Counts.Failed, s.Counts.Failed+s.Counts.OK, "sent"); err != nil {
		return err
	}
	failed, ended := measuredFailures(s)
	return check(failed, ended, "measured")
}

// measuredFailures counts the turns after warm-up that failed, and those that were ok or failed.
func measuredFailures(s *report.Summary) (failed, ended int) {
	for _, turn := range s.Turns {
		failed, ended = failed+turn.Failed, ended+turn.Failed+turn.Count
	}
	return failed, ended
}

// CheckMeasured keeps an explicit --max-error-rate from passing a run that measured nothing.
func (f *outputFlags) CheckMeasured(s *report.Summary) error {
	if _, ended := measuredFailures(s); ended == 0 && f.MaxErrorRate.Given {
		return errors.New("--max-error-rate cannot pass, since no turn was measured; run for longer, or shorten the warm-up")
	}
	return nil
}
