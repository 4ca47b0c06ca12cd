package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/scrape"
	"example.com/parley/internal/workload"
	"example.com/parley/report"
	"example.com/parley/session"
)

type profileCmd struct {
	runFlags
	Shards shardFlags `embed:"" group:"Several machines"`
}

// runFlags are the flags of every command that plays sessions.
type runFlags struct {
	Server   serverFlags   `embed:"" group:"Server"`
	Load     loadFlags     `embed:"" group:"Load"`
	Requests requestFlags  `embed:"" group:"Load, by requests"`
	Workload workloadFlags `embed:"" group:"Workload"`
	MarkText bool          `group:"Workload" help:"Open each conversation in your own text with a marker that --salt picks, for a cold cache, as compare and capacity do."`
	Goodput  goodputFlags  `embed:"" group:"Output"`
	Output   outputFlags   `embed:"" group:"Output"`
	Sim      simFlags      `embed:"" group:"Simulator"`
	Inert    inertFlags    `embed:""`
}

type outputFlags struct {
	ArtifactDir  string  `aliases:"output-artifact-dir" default:"artifacts" help:"Where run folders go. An earlier run is moved to .previous, never overwritten."`
	ExportFile   string  `name:"profile-export-file" default:"profile_export.json" help:"Names the files in GenAI-Perf's format: x.json gives x_genai_perf.json and .csv."`
	SaveText     bool    `help:"Also write text.jsonl, with each turn's new messages and reply."`
	JSON         bool    `help:"Print only the result, as JSON."`
	MaxErrorRate float64 `default:"0" help:"Exit with 1 if a larger share of the turns sent fails, from 0 to 1."`

	ServerMetrics cli.List `aliases:"server-metrics-url,server-metrics-urls" redact:"url" placeholder:"URL ..." help:"Sample queue depth, running requests and KV use from these Prometheus pages; auto stands for each --url, or the simulator."`
}

func (*profileCmd) Help() string {
	return `Examples:

  parley profile --simulate --session-concurrency 5 --session-turns-mean 3 --osl 50
  parley profile --url localhost:8000 --num-sessions 200 --session-concurrency 50 \
      --session-turns-mean 4 --session-turn-delay-mean 5000 --isl 200 --osl 100
  parley profile --input-file examples/inputs.jsonl --session-concurrency 2 --session-delay-ratio 0.5`
}

func (c *profileCmd) Run(call *invocation) error {
	place, err := c.Shards.placement(call, c.Workload.Salt)
	if err != nil {
		return err
	}
	cfg, err := c.shardConfig(call, place.shard)
	if err != nil {
		return err
	}
	cfg.About.StartAt, cfg.About.RunID = place.startAt, place.runID
	cfg.Endpoint.Salt = cmp.Or(place.salt, cfg.Endpoint.Salt)
	call.windsDown.Store(true)
	result, err := runner.Run(call.ctx, cfg, call.stderr)
	if result == nil {
		return err
	}
	if err = errors.Join(err, printSummary(call, result.Dir, result.Summary, c.Output.JSON)); err != nil {
		return err
	}
	if place.shard.Count > 1 {
		call.notef("Once all shards have ended, merge them with: parley report %s", filepath.Dir(result.Dir))
	}
	if err := c.Output.checkErrorRate(result.Summary); err != nil {
		return err
	}
	// A shard may rightly have nothing to play.
	if _, ended := measuredFailures(result.Summary); ended == 0 && call.given("max-error-rate") && place.shard.Count <= 1 {
		return errors.New("--max-error-rate cannot pass, since no turn was measured; run for longer, or shorten the warm-up")
	}
	return nil
}

// config checks the flags and the input file, and returns the run that they describe.
// Under --simulate it starts the simulator, which runs until the command ends.
func (f *runFlags) config(call *invocation) (runner.Config, error) {
	return f.shardConfig(call, session.Shard{})
}

// shardConfig is config for one shard of the run.
func (f *runFlags) shardConfig(call *invocation, shard session.Shard) (cfg runner.Config, err error) {
	if f.Output.MaxErrorRate > 1 {
		return cfg, usagef("--max-error-rate is a share from 0 to 1; write 5%% as 0.05")
	}
	if name := f.Output.ExportFile; name == "" || strings.ContainsAny(name, `/\`) {
		return cfg, usagef("--profile-export-file takes a file's name, such as run.json; give its folder as --artifact-dir")
	}
	if cfg.Endpoint, err = f.Server.endpoint(call); err != nil {
		return cfg, err
	}
	if err = f.Sim.check(call); err != nil {
		return cfg, err
	}
	shape, err := f.shape(call)
	if err != nil {
		return cfg, err
	}
	limits, err := f.Goodput.limits(f.Server.Streaming)
	if err != nil {
		return cfg, err
	}
	var tokenizer string
	tokenizer, cfg.Endpoint.CountTokens = f.Server.loadTokenizer(call)
	cfg.BodyLimit = workload.OutputLimit(cfg.Endpoint.Extra)
	sessions, err := f.Workload.sessions(call, &shape, cfg.Endpoint.CountTokens, float64(cfg.BodyLimit))
	if err != nil {
		return cfg, err
	}
	f.Workload.notePool(call, sessions)
	cfg.Source, cfg.Sample, cfg.Warmup, cfg.Endpoint.Seed = sessions.source, sessions.sample, sessions.warmup, sessions.seed
	if cfg.Load, err = shape.load(call, sessions); err != nil {
		return cfg, err
	}
	cfg.Load.Shard = shard
	if sessions.pass != nil {
		cfg.FileSessions = sessions.pass.Len()
	}
	if n := cfg.Source.Len(); n < shape.Concurrency && shape.Rate == 0 {
		call.notef("Warning: the workload fills only %d of the %d slots, so the concurrency is never reached; raise %s.",
			n, shape.Concurrency, shape.sizeFlag())
	}
	cfg.Endpoint.Salt, cfg.Endpoint.KeepText = cmp.Or(f.Workload.Salt, call.freshSalt), f.Output.SaveText
	cfg.NoPreflight, cfg.Isolate = f.Server.NoPreflight, f.MarkText
	load := loadName(cfg.Load, bySessions(call, sessions.manyTurns))
	if f.Workload.isPayload() && !shape.paced() && !shape.onClock {
		load = ""
	}
	cfg.Dir = func(models []string) runner.Folder { return f.folder(models, load) }
	cfg.About = report.Run{Version: version(), Simulated: f.Sim.Simulate, Tokenizer: tokenizer, Goodput: limits, Command: call.command()}
	if sessions.timed {
		cfg.About.Load.Timestamps = shape.Timestamps
	}
	if cfg.About.Settings, err = call.settings(); err != nil {
		return cfg, err
	}
	if err = runner.Check(call.ctx, cfg); err != nil {
		return cfg, err
	}
	if err = f.Sim.start(call, &cfg.Endpoint); err != nil {
		return cfg, err
	}
	if cfg.ServerMetrics, err = scrape.Targets(f.Output.ServerMetrics, cfg.Endpoint); err != nil {
		return cfg, usagef("--server-metrics: %w", err)
	}
	return cfg, nil
}

// folder names a run as GenAI-Perf does, since scripts look for it by that name.
func (f *runFlags) folder(models []string, load string) runner.Folder {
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
