package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	maxRequests = 60 // of any kind, preflight included
	maxFailures = 3  // that end a probe
)

var errTimeUp = errors.New("--max-time ran out")

// A probe measures one property of the server, in a run folder of its own.
type probe struct {
	name, description string
	concurrency       int
	share             float64 // of the time limit, after which it starts no more requests
	run               func(*prober, context.Context)
}

var probes = []probe{
	{"stream", "timing a streamed reply", 1, 0.1, (*prober).probeStream},
	{"hello", `timing replies to "Hello"`, 1, 0.25, (*prober).probeHello},
	{"prefill", "growing the prompt", 1, 0.2, (*prober).probePrefill},
	{"cache", "following up on a long prompt", 1, 0.1, (*prober).probeCache},
	{"parallel", "sending 8 requests at once", maxParallel, 0.2, (*prober).probeParallel},
}

// prober holds what the probes have learnt so far.
type prober struct {
	Result
	conn        *runner.Connection
	records     []session.Record // of every request
	runFindings []report.Finding // the findings of the probes' runs
	err         error            // why the diagnosis cannot go on

	minOutput   int  // the lowest limit that the API takes
	shortOutput int  // output tokens that are sure to fill the first chunk
	helloPrompt int  // tokens, with the chat template
	helloCached int  // of those
	line        line // of TTFT against prompt tokens
	longest     int  // synthetic tokens in the longest prompt that worked
	buffered    bool // a reply came all at once, or in bursts

	// These belong to the probe that is running.
	probe              string
	steps              *runner.Steps
	deadline           time.Time
	sessions, failures int
}

// Run probes the server of cfg for at most limit. Once preflight has passed it returns a Result,
// together with an error if it was interrupted or no reply could be timed.
func Run(ctx context.Context, s *study.Study, cfg runner.Config, limit time.Duration) (*Result, error) {
	if err := os.MkdirAll(s.ArtifactDir, 0o755); err != nil {
		return nil, fmt.Errorf("%w; choose another --artifact-dir", err)
	}
	display.Note(s.Log, fmt.Sprintf("Plan: at most %d requests, in at most %v.", maxRequests, limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimeUp)
	defer cancel()
	conn, err := runner.Connect(ctx, cfg, s.Log)
	if err != nil {
		if errors.Is(context.Cause(ctx), errTimeUp) {
			err = fmt.Errorf("the server had not answered the trial requests after %v; check it, or raise --max-time", limit)
		}
		return nil, err
	}
	defer conn.Client.Close()

	least := conn.Client.LeastOutput()
	e := &prober{conn: conn, minOutput: least, shortOutput: max(minShortOutput, least)}
	e.URL, e.Model, e.Dir, e.Simulated = conn.Client.URLs()[0], conn.Server.Models[0], s.Dir(), cfg.About.Simulated
	e.Route = conn.Client.TimeRoute(ctx)
	for i, p := range probes {
		if e.err = cmp.Or(e.err, context.Cause(ctx)); e.err != nil || p.name == "prefill" && e.BaseTTFTMS == nil {
			break
		}
		display.Note(s.Log, fmt.Sprintf("Step %d of %d: %s.", i+1, len(probes), p.description))
		e.deadline = time.Now().Add(time.Duration(p.share * float64(limit)))
		e.run(ctx, p)
	}
	e.conclude()
	return &e.Result, errors.Join(e.outcome(), e.save())
}

func (e *prober) run(ctx context.Context, p probe) {
	dir := filepath.Join(e.Dir, p.name, "1")
	if e.steps, e.err = e.conn.Begin(dir, p.concurrency); e.err != nil {
		return
	}
	e.probe, e.sessions, e.failures = p.name, 0, 0
	p.run(e, ctx)
	var played *runner.Result
	if played, e.err = e.steps.Finish(e.err); played != nil {
		e.addRunFindings(p.name, played.Summary.Findings)
	}
	e.Dirs = append(e.Dirs, dir)
}

// outcome is nil if there is an answer, even one that the time limit cut short.
func (e *prober) outcome() error {
	switch {
	case e.err != nil && !errors.Is(e.err, errTimeUp):
		return e.err
	case e.BaseTTFTMS == nil:
		return errors.New(`no reply to "Hello" could be timed`)
	}
	return nil
}

// canContinue reports whether the probe is within its limits on time and failures, and may send so many requests.
func (e *prober) canContinue(requests int) bool {
	return e.failures < maxFailures && time.Now().Before(e.deadline) && e.canSend(requests)
}

// canSend keeps two requests spare, for resending on idle connections that the server has closed.
func (e *prober) canSend(requests int) bool {
	return e.err == nil && e.conn.Client.Requests()+requests+2 <= maxRequests
}

// play plays so many sessions with these turns at once. Synthetic words differ from session to session.
func (e *prober) play(ctx context.Context, copies int, turns ...dataset.Turn) []session.Record {
	sessions := make(dataset.Sessions, copies)
	for i := range sessions {
		e.sessions++
		sessions[i] = dataset.Session{ID: fmt.Sprintf("%s-%d", e.probe, e.sessions), Turns: turns}
	}
	records, err := e.steps.Play(ctx, sessions)
	e.err = err
	for _, r := range records {
		if r.Status == session.Failed {
			e.failures++
		}
	}
	e.records = append(e.records, records...)
	return records
}

// sendOne sends one request, and reports whether its reply can be timed.
func (e *prober) sendOne(ctx context.Context, turn dataset.Turn) (session.Record, bool) {
	records := e.play(ctx, 1, turn)
	if len(records) == 0 {
		return session.Record{}, false
	}
	return records[0], timed(records[0])
}

func timed(r session.Record) bool {
	return r.Status == session.OK && r.LatencyMS != nil && !r.Truncated
}

// waitMS is the time to the first token, to a reply that came whole, or for as long as neither came.
func waitMS(r session.Record) float64 { return *cmp.Or(r.TTFTMS, r.LatencyMS, r.EndMS) }

func userTurn(output int, parts ...dataset.Part) dataset.Turn {
	return dataset.Turn{Input: []dataset.Message{{Role: "user", Parts: parts}}, Output: output}
}

// orZero is 0 for what is unknown.
func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
