package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/dataset"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// Connection is a client whose server has passed the preflight, for runs that choose each session from the results so far.
type Connection struct {
	Client *endpoint.Client // for the caller to close
	Server endpoint.Server

	cfg Config
	log io.Writer
}

// Connect runs the preflight of cfg, whose Source and Dir are not used.
func Connect(ctx context.Context, cfg Config, log io.Writer) (*Connection, error) {
	client, err := endpoint.New(cfg.Endpoint)
	if err != nil {
		return nil, InputError{err}
	}
	server, err := preflight(ctx, cfg, client, log)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Connection{Client: client, Server: server, cfg: cfg, log: log}, nil
}

// Steps is a run that is played a few sessions at a time.
type Steps struct {
	conn     *Connection
	dir      string
	writer   *report.Writer
	progress *render.Progress
	played   int // sessions
}

// Begin starts a run in dir, in which no step will have more sessions than concurrency.
func (c *Connection) Begin(dir string, concurrency int) (*Steps, error) {
	cfg := c.cfg
	cfg.Load = session.Load{Concurrency: concurrency}
	about, err := describeRun(cfg, false, c.Client, c.Server)
	if err != nil {
		return nil, err
	}
	about.Command, about.StartedAt = cfg.About.Command, time.Now().UTC() // No salt would repeat these sessions.
	writer, err := report.Create(dir, about)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --artifact-dir", err)
	}
	return &Steps{conn: c, dir: dir, writer: writer, progress: render.StartProgress(c.log, render.Plan{})}, nil
}

// Play starts the sessions at once, and returns their records in the order in which they ended.
func (s *Steps) Play(ctx context.Context, sessions dataset.Sessions) (records []session.Record, err error) {
	err = session.Run(ctx, sessions, session.Load{}, s.conn.Client, func(rec session.Record) error {
		rec.Session += s.played
		records = append(records, rec)
		s.progress.Add(rec)
		return s.writer.Add(rec)
	})
	s.played += len(sessions)
	return records, err
}

// Finish ends the run and writes its result files, as Run does. runErr is why it was cut short, or nil.
func (s *Steps) Finish(runErr error) (*Result, error) {
	s.progress.Stop()
	return finish(s.dir, s.writer, runErr)
}
