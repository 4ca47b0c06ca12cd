package plan

import (
	"cmp"
	"strings"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/scrape"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/report"
	"example.com/parley/session"
)

// Spec describes a run. Every command that plays sessions embeds it, and its tags declare the flags.
type Spec struct {
	givenFlags
	Server   serverFlags   `embed:"" group:"Server"`
	Load     loadFlags     `embed:"" group:"Load"`
	Requests requestFlags  `embed:"" group:"Load, by requests"`
	Workload workloadFlags `embed:"" group:"Workload"`
	MarkText bool          `group:"Workload" help:"Open each conversation in your own text with a marker that --salt picks, for a cold cache, as compare and capacity do."`
	Goodput  goodputFlags  `embed:"" group:"Output"`
	Output   outputFlags   `embed:"" group:"Output"`
	Sim      simFlags      `embed:"" group:"Simulator"`
	Fleet    predictFlags  `embed:"" group:"Prediction"`
	Inert    inertFlags    `embed:""`
}

// Profile is the spec of the profile command.
type Profile struct {
	Spec
	Attainment cli.Optional[string] `group:"Gate and baseline" placeholder:"SHARE" help:"Exit with 1 if a smaller share of the turns meets every limit of --goodput, as 95% or 0.95."`
	Repeats    int                  `study:"" yields:"" group:"Gate and baseline" help:"Play the run this many times into FOLDER/1, FOLDER/2 and so on, each with a cold cache, as one scenario for compare. With --predict, each has the next seed."`
	Shards     shardFlags           `embed:"" group:"Several machines"`
}

// Plan returns the run, or this process's shard of it.
func (s Profile) Plan(env Env) (runner.Config, error) { return s.planShard(newPlanner(env, &s)) }

func (s *Profile) planShard(p *planner) (runner.Config, error) {
	gate, err := s.gate()
	if err = cmp.Or(err, s.checkRepeats(p)); err != nil {
		return runner.Config{}, err
	}
	place, err := s.Shards.placement(p, s.Workload.Salt)
	if err != nil {
		return runner.Config{}, err
	}
	cfg, err := s.plan(p, place.shard)
	cfg.About.StartAt, cfg.About.RunID, cfg.About.Gate = place.startAt, place.runID, gate
	cfg.Endpoint.Salt = cmp.Or(place.salt, cfg.Endpoint.Salt)
	return cfg, err
}

// plan checks the spec and its input file, and returns the run that they describe.
// It fills in the values that it derives, so that the saved settings say what was run.
func (f *Spec) plan(p *planner, shard session.Shard) (cfg runner.Config, err error) {
	if err = cmp.Or(p.checkInertFlags(), p.aboveZero("max-failures")); err != nil {
		return cfg, err
	}
	if f.Output.MaxErrorRate.Value > 1 {
		return cfg, usagef("--max-error-rate is a share from 0 to 1; write 5%% as 0.05")
	}
	if name := f.Output.ExportFile; name == "" || strings.ContainsAny(name, `/\`) {
		return cfg, usagef("--profile-export-file takes a file's name, such as run.json; give its folder as --artifact-dir")
	}
	if cfg.Endpoint, err = f.Server.endpoint(p, f.Sim.Simulate || p.given("predict")); err != nil {
		return cfg, err
	}
	if err = f.Sim.check(p, f.Server.URL); err != nil {
		return cfg, err
	}
	shape, err := f.shape(p)
	if err != nil {
		return cfg, err
	}
	limits, err := f.Goodput.limits(f.Server.Streaming)
	if err != nil {
		return cfg, err
	}
	if cfg.Predict, err = f.Fleet.config(p, limits); err != nil {
		return cfg, err
	}
	var tokenizer string
	tokenizer, cfg.Endpoint.CountTokens = f.Server.loadTokenizer(p)
	cfg.BodyLimit = apijson.OutputLimit(cfg.Endpoint.Extra)
	sessions, err := f.Workload.sessions(p, &shape, cfg.Endpoint.CountTokens, float64(cfg.BodyLimit))
	if err != nil {
		return cfg, err
	}
	if err = f.Workload.addPictures(p, &sessions); err != nil {
		return cfg, err
	}
	f.Workload.notePool(p, sessions)
	cfg.Source, cfg.Sample, cfg.Warmup, cfg.Endpoint.Seed = sessions.source, sessions.sample, sessions.warmup, sessions.seed
	if cfg.Load, err = shape.load(p, sessions); err != nil {
		return cfg, err
	}
	cfg.Load.Shard = shard
	if sessions.pass != nil {
		cfg.FileSessions = sessions.pass.Len()
	}
	if n := cfg.Source.Len(); n < shape.Concurrency.Value && shape.Rate == 0 {
		p.notef("Warning: the workload fills only %d of the %d slots, so the concurrency is never reached; raise %s.",
			n, shape.Concurrency.Value, shape.sizeFlag())
	}
	cfg.Endpoint.Salt, cfg.Endpoint.KeepText = cmp.Or(f.Workload.Salt, p.Salt), f.Output.SaveText
	cfg.NoPreflight, cfg.Isolate, cfg.MaxFailures = f.Server.NoPreflight, f.MarkText, f.Output.MaxFailures
	load := loadName(cfg.Load, f.bySessions(sessions.multiTurn))
	if f.Workload.isPayload() && !shape.paced() && !shape.fixedSchedule {
		load = ""
	}
	cfg.Dir = func(models []string) runner.Folder { return f.folder(models, load) }
	cfg.About = report.Run{Version: p.Version, Simulated: f.Sim.Simulate, Tokenizer: tokenizer, Goodput: limits, Command: p.command()}
	if sessions.timed {
		cfg.About.Load.Timestamps = shape.Timestamps.Value
	}
	if cfg.About.Settings, err = p.settings(); err != nil {
		return cfg, err
	}
	if err = runner.Check(p.Context, cfg); err != nil {
		return cfg, err
	}
	if err = f.Sim.start(p, &cfg.Endpoint); err != nil {
		return cfg, err
	}
	if cfg.ServerMetrics, err = scrape.Targets(f.Output.ServerMetrics, cfg.Endpoint); err != nil {
		return cfg, usagef("--server-metrics: %w", err)
	}
	return cfg, nil
}
