// Package diagnose explains a slow first token with a few dozen requests. docs/diagnose.md has the method.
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

// A probe asks one question of the server, in a run folder of its own.
type probe struct {
	name, doing string
	concurrency int
	share       float64 // of the time limit, after which it starts no more requests
	run         func(*examiner, context.Context)
}

var probes = []probe{
	{"stream", "timing a streamed reply", 1, 0.1, (*examiner).probeStream},
	{"hello", `timing replies to "Hello"`, 1, 0.25, (*examiner).probeHello},
	{"prefill", "growing the prompt", 1, 0.2, (*examiner).probePrefill},
	{"cache", "following up on a long prompt", 1, 0.1, (*examiner).probeCache},
	{"parallel", "sending 8 requests at once", maxParallel, 0.2, (*examiner).probeParallel},
}

// examiner holds what the probes have learnt so far.
type examiner struct {
	Result
	conn    *runner.Connection
	records []session.Record // of every request
	ofRuns  []report.Finding // the findings of the probes' runs
	err     error            // why the examination cannot go on

	leastOutput int  // the lowest limit that the API takes
	brief       int  // output tokens that are sure to fill the first chunk
	helloPrompt int  // tokens, with the chat template
	helloCached int  // of those
	line        line // of TTFT against prompt tokens
	longest     int  // made-up tokens in the longest prompt that worked
	buffered    bool // a reply came all at once, or in bursts

	// Of the probe under way:
	probe              string
	steps              *runner.Steps
	until              time.Time
	sessions, failures int
}

// Run examines the server of cfg for at most limit. Once preflight has passed it returns a Result,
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
	e := &examiner{conn: conn, leastOutput: least, brief: max(leastBrief, least)}
	e.URL, e.Model, e.Dir, e.Simulated = conn.Client.URLs()[0], conn.Server.Models[0], s.Dir(), cfg.About.Simulated
	e.Route = conn.Client.TimeRoute(ctx)
	for i, p := range probes {
		if e.err = cmp.Or(e.err, context.Cause(ctx)); e.err != nil || p.name == "prefill" && e.BaseTTFTMS == nil {
			break
		}
		display.Note(s.Log, fmt.Sprintf("Step %d of %d: %s.", i+1, len(probes), p.doing))
		e.until = time.Now().Add(time.Duration(p.share * float64(limit)))
		e.run(ctx, p)
	}
	e.conclude()
	return &e.Result, errors.Join(e.outcome(), e.save())
}

func (e *examiner) run(ctx context.Context, p probe) {
	dir := filepath.Join(e.Dir, p.name, "1")
	if e.steps, e.err = e.conn.Begin(dir, p.concurrency); e.err != nil {
		return
	}
	e.probe, e.sessions, e.failures = p.name, 0, 0
	p.run(e, ctx)
	var played *runner.Result
	if played, e.err = e.steps.Finish(e.err); played != nil {
		e.passOn(p.name, played.Summary.Findings)
	}
	e.Dirs = append(e.Dirs, dir)
}

// outcome is nil if there is an answer, even one that the time limit cut short.
func (e *examiner) outcome() error {
	switch {
	case e.err != nil && !errors.Is(e.err, errTimeUp):
		return e.err
	case e.BaseTTFTMS == nil:
		return errors.New(`no reply to "Hello" could be timed`)
	}
	return nil
}

// mayGoOn reports whether the probe has time and patience left, and the budget has so many requests.
func (e *examiner) mayGoOn(requests int) bool {
	return e.failures < maxFailures && time.Now().Before(e.until) && e.canSend(requests)
}

// canSend keeps two requests spare, for resending on idle connections that the server has closed.
func (e *examiner) canSend(requests int) bool {
	return e.err == nil && e.conn.Client.Requests()+requests+2 <= maxRequests
}

// play plays so many sessions with these turns at once. Made-up words differ from session to session.
func (e *examiner) play(ctx context.Context, copies int, turns ...dataset.Turn) []session.Record {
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

// ask sends one request, and reports whether its reply can be timed.
func (e *examiner) ask(ctx context.Context, turn dataset.Turn) (session.Record, bool) {
	records := e.play(ctx, 1, turn)
	if len(records) == 0 {
		return session.Record{}, false
	}
	return records[0], timed(records[0])
}

func timed(r session.Record) bool {
	return r.Status == session.OK && r.LatencyMS != nil && !r.Truncated
}

// wait is the time to the first token, to a reply that came whole, or for as long as neither came.
func wait(r session.Record) float64 { return *cmp.Or(r.TTFTMS, r.LatencyMS, r.EndMS) }

func userTurn(output int, parts ...dataset.Part) dataset.Turn {
	return dataset.Turn{Input: []dataset.Message{{Role: "user", Parts: parts}}, Output: output}
}

// value is 0 for what is unknown.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
