package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/gate"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
)

type outputFlags struct {
	ArtifactDir  string                `aliases:"output-artifact-dir" default:"artifacts" help:"Where run folders go. An earlier run is moved to .previous, never overwritten."`
	ExportFile   string                `name:"profile-export-file" default:"profile_export.json" help:"Names the files in GenAI-Perf's format: x.json gives x_genai_perf.json and .csv."`
	SaveText     bool                  `help:"Also write text.jsonl, with each turn's new messages and reply."`
	JSON         bool                  `help:"Print only the result, as JSON."`
	MaxErrorRate cli.Optional[float64] `default:"0" help:"Exit with 1 if a larger share of the turns sent fails, from 0 to 1."`
	MaxFailures  int                   `yields:"" help:"End the run once this many turns have failed, keep its results, and exit with 1."`

	ServerMetrics cli.List `aliases:"server-metrics-url,server-metrics-urls" redact:"url" placeholder:"URL ..." help:"Sample queue depth, running requests and KV use from these Prometheus pages; auto stands for each --url, or the simulator."`
}

// folder names a run as GenAI-Perf does, since scripts look for it by that name.
func (f *Spec) folder(models []string, load string) runner.Folder {
	model := runner.FolderName(models[0])
	if len(models) > 1 {
		model += "_multi"
	}
	name := strings.TrimSuffix(strings.Join([]string{model, "openai", f.Server.EndpointType, load}, "-"), "-")
	if f.Fleet.Predict != "" { // It must not take the place of a measured run.
		name = strings.TrimSuffix(strings.TrimPrefix(model+"-predicted-", "predicted-")+load, "-")
	}
	return runner.Folder{Path: filepath.Join(f.Output.ArtifactDir, name), ArtifactDir: f.Output.ArtifactDir, Keeps: f.Output.isOtherExport}
}

// isOtherExport picks the exports of runs with another --profile-export-file.
// Sweep scripts collect those in one folder, and read them at the end.
func (f *outputFlags) isOtherExport(name string) bool {
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	export, ok := strings.CutSuffix(stem(name), "_genai_perf")
	return ok && export != stem(f.ExportFile)
}

// CheckErrorRate applies --max-error-rate.
func (f *outputFlags) CheckErrorRate(s *report.Summary) error {
	return gate.CheckErrorRate(s, f.MaxErrorRate.Value)
}

type goodputFlags struct {
	Limits cli.List `name:"goodput" short:"g" placeholder:"NAME:NUMBER ..." help:"Limits that a good turn keeps, in milliseconds or with a unit, as in ttft:2s itl:50. The names are time_to_first_token (ttft), inter_token_latency (itl), request_latency (latency), time_to_second_token, max_gap, user_wait and, as a lower bound, output_token_throughput_per_user."`
}

// limits keeps the last value of a name that is given twice.
func (f *goodputFlags) limits(streaming bool) (limits []report.Limit, err error) {
	for _, text := range f.Limits.Words() {
		limit, err := report.ParseLimit(text)
		if err != nil {
			return nil, usagef("--goodput: %w", err)
		}
		if !streaming && report.Definition(limit.Metric).Streamed {
			return nil, usagef("--goodput: there is no %s with --no-streaming; limit request_latency, or stream", limit.Metric)
		}
		limits = append(slices.DeleteFunc(limits, func(l report.Limit) bool { return l.Metric == limit.Metric }), limit)
	}
	if len(f.Limits) > 0 && len(limits) == 0 {
		return nil, usagef("--goodput is empty; give a limit, such as time_to_first_token:500")
	}
	return limits, nil
}
