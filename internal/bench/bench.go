// Package bench wires one run together: preflight, scheduler, run folder and summary.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/render"
	"example.com/parley/internal/scrape"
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
	// Warmup, if not nil, is played to its end before Source, and left out of every figure.
	Warmup   dataset.Source
	Load     session.Load
	Endpoint endpoint.Config

	BodyLimit     int  // the output limit in Endpoint.Extra, for the plan; or 0
	Isolate       bool // see workload.Isolate
	NoPreflight   bool
	ServerMetrics []scrape.Target
	// Dir names the run folder once the models are known.
	Dir func(models []string) Folder
	// About has what only the caller knows: version, tokenizer, command and settings.
	About report.Run
}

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
	client, err := endpoint.New(cfg.Endpoint)
	if err != nil {
		return nil, InputError{err}
	}
	defer client.Close()
	sample := cfg.Source
	if cfg.Sample != nil {
		sample = cfg.Sample
	}
	if err := client.Check(ctx, sample); err != nil {
		return nil, InputError{err}
	}
	survey := workload.Measure(ctx, sample, cfg.Load.Delay)
	cfg.About.Digest = workload.Digest(ctx, sample)
	if cfg.Isolate {
		cfg.Source = workload.Isolate(cfg.Source)
	}
	if err := checkOpenFiles(openFileLimit(), survey, cfg, log); err != nil {
		return nil, InputError{err}
	}
	if survey.Estimated && cfg.Endpoint.CountTokens == nil {
		tokens.Count("load") // now, or the first turns would be late by the time that takes
	}
	server, err := meet(ctx, cfg, client)
	if err != nil {
		return nil, err
	}
	for _, note := range server.Notes {
		render.Note(log, note)
	}
	warnOfOverflow(survey, server.ContextWindow, cfg.Endpoint.TrimHistory, log)
	plan := announcePlan(survey, cfg, log)
	if cfg.Warmup != nil {
		render.Note(log, "Before that, "+render.Count(cfg.Warmup.Len(), "warm-up request")+", left out of every figure.")
		if plan.Turns > 0 {
			plan.Turns += cfg.Warmup.Len()
		}
	}

	about, err := describeRun(cfg, survey, client, server)
	if err != nil {
		return nil, err
	}
	folder := cfg.Dir(server.Models)
	if err := folder.clear(log); err != nil {
		return nil, InputError{err}
	}
	about.StartedAt = time.Now().UTC()
	writer, err := report.Create(folder.Path, about)
	if err != nil {
		return nil, InputError{fmt.Errorf("%w; choose another --artifact-dir", err)}
	}

	cfg.Load.Queued = writer.SetQueued
	counted := &liveCounter{Endpoint: client}
	plan.Live = counted.live
	progress := render.StartProgress(log, plan)
	stopSampling := scrape.Start(cfg.ServerMetrics, cfg.Endpoint.TLS, writer.AddServerSample)
	runErr := play(ctx, cfg, counted, func(rec session.Record) error {
		progress.Add(rec)
		return writer.Add(rec)
	})
	progress.Stop()
	for _, warning := range stopSampling() {
		render.Note(log, warning)
	}
	if runErr == nil && time.Since(about.StartedAt) < cfg.Load.RampUp {
		render.Note(log, "Warning: the run was over before --ramp-up, so it never reached its full load; run more sessions.")
	}
	if err := writer.Close(stopReason(runErr)); err != nil {
		runErr = err
	}
	return finish(folder.Path, runErr)
}

// play plays the warm-up and then the sessions. Were they to overlap, the first measured
// turns would meet the cold server all the same, and throughput would miss the warm-up's share of the slots.
func play(ctx context.Context, cfg Config, e session.Endpoint, emit func(session.Record) error) error {
	played := 0
	if cfg.Warmup != nil {
		load := session.Load{Concurrency: cfg.Load.Concurrency, Rate: cfg.Load.Rate, Even: cfg.Load.Even, Seed: cfg.Load.Seed}
		if load.Concurrency == 0 && load.Rate == 0 {
			load.Concurrency = 1
		}
		played = cfg.Warmup.Len()
		load.WarmupSessions = played
		if err := session.Run(ctx, cfg.Warmup, load, e, emit); err != nil {
			return err
		}
	}
	return session.Run(ctx, cfg.Source, cfg.Load, e, func(rec session.Record) error {
		rec.Session += played
		return emit(rec)
	})
}

// meet makes sure that the server can be used, and returns what was learnt of it.
func meet(ctx context.Context, cfg Config, client *endpoint.Client) (endpoint.Server, error) {
	if cfg.NoPreflight {
		return endpoint.Server{Models: cfg.Endpoint.Models}, client.Reach(ctx)
	}
	return client.Preflight(ctx)
}

func describeRun(cfg Config, survey workload.Survey, client *endpoint.Client, server endpoint.Server) (about report.Run, err error) {
	about = cfg.About
	about.RunID = strings.ToLower(rand.Text())
	about.Salt = cfg.Endpoint.Salt
	about.Command = append(slices.Clone(about.Command), "--salt="+about.Salt)
	about.Models, about.URLs = server.Models, client.URLs()
	about.Streaming, about.Clock = !cfg.Endpoint.NoStreaming, client.Clock()
	about.Load = describeLoad(cfg.Load, survey.Timed)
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

func stopReason(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.Canceled):
		return "interrupted"
	}
	return err.Error()
}

// finish reads the run back from its folder, so that `parley report` must give the same figures.
func finish(dir string, runErr error) (*Result, error) {
	summary, err := report.Summarize(dir)
	if err != nil {
		return nil, errors.Join(runErr, err)
	}
	return &Result{Dir: dir, Summary: summary}, errors.Join(runErr, render.Files(dir, summary))
}

// liveCounter counts the open conversations of an Endpoint.
type liveCounter struct {
	session.Endpoint
	open atomic.Int64
}

func (l *liveCounter) live() int { return int(l.open.Load()) }

func (l *liveCounter) Open(id string) session.Conversation {
	l.open.Add(1)
	return countedConversation{l.Endpoint.Open(id), &l.open}
}

type countedConversation struct {
	session.Conversation
	open *atomic.Int64
}

func (c countedConversation) Close() {
	c.open.Add(-1)
	c.Conversation.Close()
}
