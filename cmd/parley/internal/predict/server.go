// Package predict plays sessions in virtual time against a fleet of modelled servers.
//
// server.go keeps the clock and turns the fleet's events into results. conversation.go keeps a session's history
// as keys and lengths, and trust.go notes where the run left what the profile can vouch for.
package predict

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/engine"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/prefix"
	"example.com/parley/internal/tokens"
	"example.com/parley/report"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// keptPieces is how many of the latest distinct pieces of prompts count as reusable by other sessions, as in a live run.
const keptPieces = 800_000

// Config is the fleet to predict.
type Config struct {
	Path     string // of the profile
	Profile  engine.Profile
	Replicas int
	Routing  engine.Routing
	KVTokens int // if not 0, replaces the profile's KV memory and prefix cache
}

// Model names what the profile's server ran.
func (c Config) Model() string { return cmp.Or(c.Profile.Model, "predicted") }

// Limits returns the profile with KVTokens applied.
func (c Config) Limits() engine.Profile {
	p := c.Profile
	if c.KVTokens > 0 {
		p.Params.KVTokens, p.Params.CacheTokens = c.KVTokens, c.KVTokens
		p.AtLeast.KVTokens, p.AtLeast.CacheTokens = false, false
	}
	return p
}

// Server is a session.VirtualEndpoint. One goroutine uses it.
type Server struct {
	config   Config
	requests endpoint.Config // says what the requests would hold
	fleet    *engine.Fleet
	names    []string // of the replicas
	index    prefix.Index
	trust    trust

	start  time.Time
	now    time.Duration
	events []engine.Event // not yet handled
	buffer []engine.Event

	// flights holds the turns from the oldest in flight on, by their number less first. Those that have ended are nil.
	flights []*conversation
	first   int
	opened  uint64
}

// New returns an idle fleet whose clock starts at start.
func New(config Config, requests endpoint.Config, start time.Time) *Server {
	if requests.CountTokens == nil {
		requests.CountTokens = tokens.Count
	}
	requests.Timeout = cmp.Or(requests.Timeout, 10*time.Minute)
	profile := config.Limits()
	s := &Server{
		config: config, requests: requests, start: start, index: prefix.Index{Keep: keptPieces},
		fleet: engine.NewFleet(profile.Params, config.Replicas, config.Routing), trust: newTrust(profile, config.Replicas),
	}
	for i := range config.Replicas {
		s.names = append(s.names, fmt.Sprintf("replica-%d", i+1))
	}
	return s
}

// Replicas returns the names that stand for URLs in the records.
func (s *Server) Replicas() []string { return s.names }

// Prediction describes the fleet, and how far the turns so far can be trusted.
func (s *Server) Prediction() *report.Prediction {
	c, fit := s.config, s.config.Profile.Error
	p := &report.Prediction{
		Profile: c.Path, Source: c.Profile.Source, Replicas: c.Replicas, Routing: string(c.Routing), KVTokens: c.KVTokens,
		DefaultOutput: defaultOutput,
	}
	if fit != nil {
		p.TTFTError, p.LatencyError = fit.TTFT.Median, fit.Latency.Median
	}
	s.trust.describe(p)
	return p
}

// Run plays src as session.Run does. The clock and the caches go on from the last Run.
func (s *Server) Run(ctx context.Context, src dataset.Source, load session.Load, emit func(session.Record) error) error {
	return session.RunVirtual(ctx, src, load, s, func(r session.Record) error {
		if !r.Warmup && (r.Status == session.OK || r.Status == session.Failed) {
			s.trust.countLast()
		}
		return emit(r)
	})
}

// Now returns the virtual time.
func (s *Server) Now() time.Time { return s.start.Add(s.now) }

func (s *Server) submit(c *conversation, r engine.Request) {
	r.ID = s.first + len(s.flights)
	s.flights = append(s.flights, c)
	c.turn.sent, c.turn.job = s.now, s.fleet.Submit(s.now, r)
	s.trust.sent(&c.turn)
}

// Advance moves the clock on by d, or only to the end of a turn.
func (s *Server) Advance(ctx context.Context, d time.Duration) (session.Conversation, session.Result) {
	limit := s.now + min(d, engine.Never-s.now)
	for {
		for len(s.flights) > 0 && s.flights[0] == nil {
			s.flights, s.first = s.flights[1:], s.first+1
		}
		if len(s.events) > 0 {
			e := s.events[0]
			s.events = s.events[1:]
			c := s.flights[e.ID-s.first]
			switch e.Kind {
			case engine.FirstToken:
				c.turn.firstToken, c.turn.cached = e.At, e.Cached
				s.index.Add(c.turn.path)
			case engine.Done:
				return s.end(e.ID, nil)
			case engine.Rejected:
				return s.end(e.ID, s.tooLarge(&c.turn))
			}
			continue
		}
		next, timeout := s.fleet.Next(), engine.Never
		if len(s.flights) > 0 {
			sent := s.flights[0].turn.sent
			timeout = sent + min(s.requests.Timeout, engine.Never-sent)
		}
		switch {
		case ctx.Err() != nil && len(s.flights) == 0:
			return nil, session.Result{}
		case ctx.Err() != nil:
			return s.end(s.first, &session.Failure{Kind: session.KindTimeout, Message: ctx.Err().Error()})
		case limit < min(next, timeout) || len(s.flights) == 0:
			s.now = limit
			return nil, session.Result{}
		case timeout < next:
			s.now = timeout
			s.flights[0].turn.job.Cancel(s.now)
			return s.end(s.first, &session.Failure{Kind: session.KindTimeout, Message: fmt.Sprintf("no whole reply within %v", s.requests.Timeout)})
		}
		s.now = max(s.now, next)
		s.buffer = s.fleet.Advance(s.now, s.buffer[:0])
		s.events = s.buffer
	}
}

func (s *Server) tooLarge(t *turn) *session.Failure {
	known := "is"
	if s.trust.profile.AtLeast.KVTokens {
		known = "is only known to be at least"
	}
	return &session.Failure{Kind: session.KindContextOverflow, Message: fmt.Sprintf(
		"prompt and reply have %d tokens, but a replica's KV memory %s %d; shorten them, or set --trim-history or --kv-tokens",
		t.prompt+t.output, known, s.trust.profile.Params.KVTokens)}
}

// end returns the result of a turn that ends now. The model knows no single token's time, so the gaps stay unknown.
func (s *Server) end(id int, failure *session.Failure) (session.Conversation, session.Result) {
	c := s.flights[id-s.first]
	s.flights[id-s.first] = nil
	t := c.turn // a copy, for the result to point into
	took, streaming := s.now-t.sent, !s.requests.NoStreaming
	s.trust.ended(&t, took, failure)
	r := session.Result{
		Sent: s.start.Add(t.sent), Ended: s.Now(), URL: s.names[t.job.Replica()], Error: failure,
		EndMS: new(millis.Of(took)), NewTokens: &t.newTokens, Capped: t.assumed && t.limit > 0,
	}
	if t.limit > 0 {
		r.MaxTokens = &t.limit
	}
	if streaming && t.firstToken > 0 {
		r.TTFTMS = new(millis.Of(t.firstToken - t.sent))
	}
	if failure != nil {
		return c, r
	}
	r.LatencyMS, r.PromptTokens, r.OutputTokens, r.CachedTokens = r.EndMS, &t.prompt, &t.output, &t.cached
	r.ReusableTokens, r.PicturesUncounted = new(max(t.reusable, t.cached)), t.pictures
	if streaming && t.output > 1 {
		r.ITLMS = new(millis.Of((s.now - t.firstToken) / time.Duration(t.output-1)))
	}
	c.addReply()
	return c, r
}
