package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/cmd/parley/internal/predict"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/cmd/parley/internal/scrape"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/tokens"
	"example.com/parley/internal/workload"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// Config is one run.
type Config struct {
	Source dataset.Source
	// Sample stands for Source in the plan and the digest, if it is Load.Duration that ends the run.
	Sample dataset.Source
	// FileSessions is how many sessions the input file has, or 0. The checks and the digest cover them all, however many.
	FileSessions int
	// Warmup, if not nil, is played to its end before Source, and left out of every figure.
	Warmup   dataset.Source
	Load     session.Load
	Endpoint endpoint.Config
	// Predict, if not nil, takes the server's place. Endpoint then only says what the requests would hold.
	Predict *predict.Config

	BodyLimit     int  // the output limit in Endpoint.Extra, for the plan; or 0
	Isolate       bool // see workload.Isolate
	NoPreflight   bool
	MaxFailures   int // ends the run once so many turns have failed; or 0
	ServerMetrics []scrape.Target
	Metrics       *metrics.Metrics // may be nil
	// Dir names the run folder once the models are known.
	Dir func(models []string) Folder
	// About has what only the caller knows: version, tokenizer, command and settings;
	// and if they are set, the time to start at and the id that shards agree on.
	About report.Run
}

// sample returns the sessions that stand for the workload, with all of the first head among them.
func (c Config) sample(head int) workload.Sample {
	if c.Sample != nil {
		return workload.NewSample(c.Sample, head)
	}
	return workload.NewSample(c.Source, head)
}

// maxSessions is the size of the workload or of the warm-up, whichever is larger.
func (c Config) maxSessions() int {
	if c.Warmup != nil {
		return max(c.Source.Len(), c.Warmup.Len())
	}
	return c.Source.Len()
}

func (c Config) sharded() bool { return c.Load.Shard.Count > 0 }

// Result is a run that started, whether or not it got to its end.
type Result struct {
	Dir     string
	Summary *report.Summary
}

// InputError is a fault in the Config, found before anything was sent.
type InputError struct{ error }

// Run plays one run, with progress and warnings on log. Once the sessions have started it
// returns a Result, together with an error if the run was cut short.
func Run(ctx context.Context, cfg Config, log io.Writer) (*Result, error) {
	if cfg.Predict != nil {
		return runPredicted(ctx, cfg, log)
	}
	client, err := endpoint.New(cfg.Endpoint)
	if err != nil {
		return nil, InputError{err}
	}
	closeClient := sync.OnceFunc(client.Close)
	defer closeClient()

	// Check the workload before anything is sent.
	sample := cfg.sample(cfg.FileSessions)
	if err := client.Check(ctx, sample); err != nil {
		return nil, InputError{err}
	}
	size, err := measure(ctx, cfg, sample, log)
	if err != nil {
		return nil, err
	}
	cfg.About.Digest = sample.Digest(ctx)
	if cfg.Isolate {
		cfg.Source = workload.Isolate(cfg.Source)
	}
	// Only the preflight can tell that no reply will need the tokenizer.
	if (size.Estimated || cfg.NoPreflight) && cfg.Endpoint.CountTokens == nil {
		tokens.Count("load") // Loading it later would delay the first turns.
	}

	// Check the server, and the workload against its context window.
	server, err := preflight(ctx, cfg, client, log)
	if err != nil {
		return nil, err
	}
	if err := size.checkHistories(cfg, server.ContextWindow, memoryLimit(), log); err != nil {
		return nil, InputError{err}
	}
	warnOfOverflow(size.Survey, "the server's context window", server.ContextWindow, cfg.Endpoint.TrimHistory, log)
	plan := printPlan(size.Survey, sample.Partial(), cfg, log)

	// Create the run folder.
	about, err := describeRun(cfg, size.Timed, client, server)
	if err != nil {
		return nil, err
	}
	dir, release, err := cfg.Dir(server.Models).claim(about.RunID, cfg.Load.Shard, log)
	if err != nil {
		return nil, folderError(err)
	}
	defer release()
	if about.StartedAt = time.Now().UTC(); about.StartAt != nil && about.StartAt.After(about.StartedAt) {
		about.StartedAt = *about.StartAt // This stands if the run is killed; otherwise play sets the real time.
	}
	writer, err := report.Create(dir, about)
	if err != nil {
		return nil, folderError(err)
	}

	// Play the sessions, and scrape the server's metrics meanwhile.
	cfg.Load.Queued = writer.SetQueued
	stopScraping := scrape.Start(cfg.ServerMetrics, cfg.Endpoint.TLS, writer.AddServerSample)
	counter := &liveCounter{Client: client}
	defer cfg.Metrics.LiveSessions(counter.live)()
	defer cfg.Metrics.TurnsInFlight(counter.inFlight)()
	runErr := player{counter.run, counter.live, writer, log}.play(ctx, cfg, plan)
	for _, warning := range stopScraping() {
		display.Note(log, warning)
	}
	if runErr == nil {
		warnOfShortRun(time.Since(about.StartedAt), cfg.Load, log)
	}

	// Write the results. Idle connections may hold every file descriptor, so they are closed first.
	closeClient()
	awaitFreeFiles()
	return finish(dir, writer, runErr)
}

func warnOfShortRun(took time.Duration, load session.Load, log io.Writer) {
	// Only the first shard warns, since the others may have no slot.
	if took < load.RampUp && load.Shard.Index == 0 {
		display.Note(log, "Warning: the run was over before --ramp-up, so it never reached its full load; run more sessions.")
	}
}

func folderError(err error) error {
	return InputError{fmt.Errorf("%w; choose another --artifact-dir", err)}
}

// preflight makes sure that the server can be used, and returns what was learnt of it.
func preflight(ctx context.Context, cfg Config, client *endpoint.Client, log io.Writer) (endpoint.Server, error) {
	if cfg.NoPreflight {
		return endpoint.Server{Models: cfg.Endpoint.Models}, client.Reach(ctx)
	}
	server, err := client.Preflight(ctx)
	if err != nil {
		return server, err
	}
	for _, note := range server.Notes {
		display.Note(log, note)
	}
	return server, nil
}

// describeRun returns the content of run.json. timed says whether the sessions have timestamps.
func describeRun(cfg Config, timed bool, client *endpoint.Client, server endpoint.Server) (about report.Run, err error) {
	about = cfg.About
	about.RunID = cmp.Or(about.RunID, strings.ToLower(rand.Text()))
	if cfg.sharded() {
		about.Shard = &cfg.Load.Shard
	}
	about.Salt = cfg.Endpoint.Salt
	about.Command = append(slices.Clone(about.Command), "--salt="+about.Salt)
	about.Models, about.URLs = server.Models, client.URLs()
	about.Streaming, about.Clock = !cfg.Endpoint.NoStreaming, client.Clock()
	about.Load = describeLoad(cfg.Load, timed)
	about.Load.Timestamps = cfg.About.Load.Timestamps
	if !cfg.NoPreflight {
		about.Preflight, err = json.Marshal(server)
	}
	return about, err
}

func describeLoad(l session.Load, timed bool) report.Load {
	load := report.Load{
		Concurrency: l.Concurrency, Rate: l.Rate, DelayRatio: 1,
		RampUpMS: millis.Of(l.RampUp), DurationMS: millis.Of(l.Duration), MaxDelayMS: millis.Of(l.MaxDelay),
	}
	if l.DelayRatio != nil {
		load.DelayRatio = *l.DelayRatio
	}
	if timed {
		load.Speedup = cmp.Or(l.Speedup, 1)
	}
	return load
}

// finish closes the run folder and writes its result files. runErr is why the run was cut short, or nil.
// The summary is read back from the folder, so that `parley report` must give the same figures.
func finish(dir string, writer *report.Writer, runErr error) (*Result, error) {
	stopped := ""
	if errors.Is(runErr, context.Canceled) {
		stopped = "interrupted"
	} else if runErr != nil {
		stopped = runErr.Error()
	}
	if err := writer.Close(stopped); errors.Is(err, report.ErrMoved) {
		return nil, err
	} else if err != nil {
		runErr = err
	}
	defer heap.LimitGarbage(25)()
	summary, err := report.Summarize(dir)
	if err != nil {
		return nil, errors.Join(runErr, err)
	}
	return &Result{Dir: dir, Summary: summary}, errors.Join(runErr, render.Files(dir, summary))
}
