package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/predict"
	"example.com/parley/internal/workload"
	"example.com/parley/report"
)

// runPredicted is Run against a model of the server, in virtual time.
func runPredicted(ctx context.Context, cfg Config, log io.Writer) (*Result, error) {
	sample := cfg.sample(cfg.FileSessions)
	size, err := measure(ctx, cfg, sample, log)
	if err != nil {
		return nil, err
	}
	warnOfOverflow(size.Survey, "a replica's KV memory", cfg.Predict.Limits().Params.KVTokens, cfg.Endpoint.TrimHistory, log)
	plan := printPlan(size.Survey, sample.Partial(), cfg, log)
	plan.Least = 0 // It is virtual time.

	// Records give times to the microsecond, so a finer start would round them differently on each run.
	start := time.Now().UTC().Truncate(time.Microsecond)
	server := predict.New(*cfg.Predict, cfg.Endpoint, start)
	about := cfg.About
	about.RunID, about.Digest, about.StartedAt = cmp.Or(about.RunID, strings.ToLower(rand.Text())), sample.Digest(ctx), start
	about.Models, about.URLs, about.Predicted = []string{cfg.Predict.Model()}, server.Replicas(), server.Prediction()
	about.Streaming, about.Clock = !cfg.Endpoint.NoStreaming, "virtual"
	about.Load = describeLoad(cfg.Load, size.Timed)
	about.Load.Timestamps = cfg.About.Load.Timestamps

	dir, release, err := cfg.Dir(about.Models).claim(about.RunID, cfg.Load.Shard, log)
	if err != nil {
		return nil, folderError(err)
	}
	defer release()
	writer, err := report.Create(dir, about)
	if err != nil {
		return nil, folderError(err)
	}
	if cfg.Isolate {
		cfg.Source = workload.Isolate(cfg.Source)
	}
	cfg.Load.Queued = writer.SetQueued
	restoreGC := func() {}
	if !heap.IsLarge() { // Virtual turns make garbage fast, and each collection scans every live session.
		restoreGC = heap.LimitGarbage(300)
	}
	runErr := player{drive: server.Run, writer: writer, log: log}.play(ctx, cfg, plan)
	restoreGC()
	writer.SetPrediction(server.Prediction())
	if runErr == nil {
		warnOfShortRun(server.Now().Sub(start), cfg.Load, log)
	}
	return finish(dir, writer, runErr)
}
