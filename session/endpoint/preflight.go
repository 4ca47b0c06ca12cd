package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/wire"
	"example.com/parley/session"
)

// maxProbes is how many generation requests Preflight may send to one URL.
const maxProbes = 6

// Server is what Preflight learnt. Of several servers it gives what holds for all,
// and the first one's LimitField and TokensPerWord.
type Server struct {
	Models        []string `json:"models"`                   // those in use
	ContextWindow int      `json:"context_window,omitempty"` // in tokens; 0 is unknown
	TokensPerWord float64  `json:"tokens_per_word"`          // of made-up text; 1 if it could not be measured
	LimitField    string   `json:"limit_field"`              // the body field that limits a reply
	ForcesOutput  bool     `json:"forces_output"`            // replies run to their limit
	ReportsUsage  bool     `json:"reports_usage"`            // token counts will be the server's own
	Notes         []string `json:"-"`                        // one-line remarks for the user
}

// Preflight checks that each URL, the key and the model work, and learns what the servers accept
// and how they count. The Client then uses what it learnt.
func (c *Client) Preflight(ctx context.Context) (Server, error) {
	if err := c.Reach(ctx); err != nil {
		return Server{}, err
	}
	server := Server{ForcesOutput: true, ReportsUsage: true}
	for i, t := range c.targets {
		p := &prober{client: c, target: t, requestsLeft: maxProbes, prompt: rand.Text()[:8] + ". Reply with only the word OK."}
		stop := c.logWaiting(t)
		err := p.run(ctx, &server, i == 0)
		stop()
		if ctx.Err() != nil {
			return Server{}, ctx.Err()
		}
		if err != nil {
			return Server{}, err
		}
		server.Notes = append(server.Notes, p.notes...)
	}
	if !server.ReportsUsage {
		c.count("load") // a tokenizer that loads on first use would hold up the first replies
	}
	server.TokensPerWord = c.tokensPerWord
	server.Models, server.LimitField = slices.Clone(c.config.Models), c.targets[0].dialect.LimitField
	return server, nil
}

// logWaiting tells the user that Preflight is waiting for t, until stop is called.
func (c *Client) logWaiting(t *target) (stop func()) {
	const first, further = 3 * time.Second, 30 * time.Second
	began, stopped := time.Now(), make(chan struct{})
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for pause := first; c.config.Log != nil; pause = further {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
				_, _ = fmt.Fprintf(c.config.Log, "Preflight has been waiting for %s for %v. Each of its requests may take %v (--request-timeout).\n",
					t.name, time.Since(began).Round(time.Second), c.config.Timeout)
			}
		}
	})
	return func() {
		close(stopped)
		announcer.Wait()
	}
}

// prober runs the preflight on one server.
type prober struct {
	client       *Client
	target       *target
	requestsLeft int
	prompt       string // opens every trial request; it is random, so that a run finds nothing of it in a cache
	listed       []listedModel
	notes        []string
}

func (p *prober) run(ctx context.Context, server *Server, calibrate bool) error {
	if err := p.findModel(ctx); err != nil {
		return err
	}
	baseline, err := p.negotiate(ctx)
	if err != nil {
		return err
	}
	if p.client.api.DefaultDialect(nil).CacheControl && !p.target.dialect.CacheControl {
		p.note("refuses cache_control, so it is not asked to cache prompts")
	}
	server.ForcesOutput = p.forcesOutput(baseline) && server.ForcesOutput
	window := p.client.contextWindow(ctx, p.target, p.listed) // only now has Ollama loaded the model
	p.target.setWindow(window)
	server.ContextWindow = minKnown(server.ContextWindow, window)
	if calibrate {
		p.calibrate(ctx, baseline.Usage.Prompt, window)
	}
	server.ReportsUsage = server.ReportsUsage && baseline.Usage.Prompt > 0 && baseline.Usage.Prompt != p.client.constantUsage
	return p.checkUnlisted(ctx)
}

func (p *prober) note(format string, args ...any) {
	p.notes = append(p.notes, p.target.name+" "+fmt.Sprintf(format, args...))
}

// send sends one trial request: the prober's prompt followed by text.
func (p *prober) send(ctx context.Context, text string, o llmapi.Options) *exchange {
	p.requestsLeft--
	c, d := p.client, p.target.dialect
	o.Model, o.Output = cmp.Or(o.Model, c.config.Models[0]), max(o.Output, c.api.MinOutput)
	m := dataset.Message{Role: "user", Parts: []dataset.Part{{Text: p.prompt}, {Text: text}}}
	body, _ := c.api.AppendMessage(c.api.OpenBody(nil, d), m, llmapi.Place{First: true}, c.maker) // only an Extra can fail
	f := c.api.BodyFields(d, c.extra, o)
	if bytes.Contains(f.Get("thinking"), []byte("budget_tokens")) { // it would be above a probe's limit
		f.Remove("thinking")
	}
	if c.extra.HasAny("min_tokens") { // the user's minimum may be above a probe's limit
		f.Set("min_tokens", f.Get(d.LimitField))
	}
	x := &exchange{target: p.target, header: http.Header{"X-Request-Id": {newUUID()}}, body: c.api.CloseBody(body, nil, f, d)}
	x.reply.MaxChunks = 2 * probeOutput
	c.do(ctx, x)
	c.loadTokenizer(&x.reply)
	return x
}

// explain turns the failure of a request for model into an error that says what to do.
func (p *prober) explain(f *session.Failure, model string) error {
	name := p.target.name
	switch {
	case f.Kind == session.KindConnect:
		return p.target.connectError(f.Message)
	case p.target.wantsCertificate(f):
		return fmt.Errorf("%s: %s (HTTP %d)", name, wire.NeedsCertificate, f.HTTPStatus)
	case f.Kind == session.KindTimeout:
		return fmt.Errorf("%s took a trial request but gave %s: check that its model is loaded, or raise --request-timeout", name, f.Message)
	case isAuthFailure(f) && p.client.config.APIKey != "":
		return fmt.Errorf("%s refused the API key (%s): check --api-key or %s; if the server wants the key in a header of its own, "+
			"send it as in -H api-key:KEY", name, describe(f), p.client.api.KeyVariable)
	case isAuthFailure(f):
		return fmt.Errorf("%s refused access (%s): give a valid API key with --api-key or %s", name, describe(f), p.client.api.KeyVariable)
	case f.Kind == session.KindHTTP && p.unlisted(model):
		return fmt.Errorf("%s refused the model %q (%s): choose with -m from %s", name, model, describe(f), p.modelNames())
	case f.HTTPStatus == http.StatusNotFound:
		return fmt.Errorf("%s has no %s for the model %q (%s): check --url, --endpoint-type and -m", name, p.target.generateURL.Path, model, describe(f))
	}
	return fmt.Errorf("%s failed a trial request (%s): mend that, or go on regardless with --no-preflight", name, describe(f))
}

// loadTokenizer loads the tokenizer if replies like this one of the preflight need it. During the run,
// that would make turns late.
func (c *Client) loadTokenizer(r *llmapi.Reply) {
	if r.Chunks > 0 && (r.Usage.Prompt == 0 || r.Usage.Output == 0) || r.Reasoned() {
		c.count("load")
	}
}

const (
	probeOutput = 16 // tokens: well above the reply that a probe asks for, yet quick on a slow server
	shortOutput = 2  // for probes whose reply does not matter
	retryPause  = 500 * time.Millisecond
)

// negotiate offers the server every optional field, and settles the target's dialect on those that
// it takes. It returns the reply to the prober's prompt in that dialect.
func (p *prober) negotiate(ctx context.Context) (*llmapi.Reply, error) {
	c, d := p.client, &p.target.dialect
	force := !c.config.NoForceOutput && llmapi.CanForce(c.extra)
	*d = c.api.DefaultDialect(c.extra)
	d.IgnoreEOS, d.MinTokens, d.StreamOptions = force, force, d.StreamOptions && !c.config.NoStreaming
	var unlimited *llmapi.Reply // a reply that ignored the first limit field
	switched, retried := len(c.api.LimitFields) == 1, false
	for {
		x := p.send(ctx, "", llmapi.Options{Stream: !c.config.NoStreaming, Output: probeOutput, Force: true})
		ignored := p.ignoresLimit(x)
		switch {
		case ignored && !switched && p.requestsLeft > 0:
			unlimited, switched = &x.reply, true
			p.switchLimitField()
		case x.failure == nil && !ignored:
			return &x.reply, nil
		case unlimited != nil: // the other field is no better
			d.LimitField = c.api.DefaultDialect(c.extra).LimitField
			fallthrough
		case ignored:
			d.IgnoreEOS, d.MinTokens = false, false // nothing would end a reply
			p.note("ignores the limit on output tokens, so replies may be longer than asked for")
			return cmp.Or(unlimited, &x.reply), nil
		case p.requestsLeft > 0 && refusesField(*d, x.failure, retried) && p.dropFields(x.failure.Message, &switched):
		case p.requestsLeft > 0 && !retried && isTransient(x.failure):
			retried = true
			select {
			case <-ctx.Done():
			case <-time.After(retryPause):
			}
		default:
			return nil, p.explain(x.failure, c.config.Models[0])
		}
	}
}

// ignoresLimit allows for servers that count a token or two beyond the limit.
func (p *prober) ignoresLimit(x *exchange) bool {
	r := &x.reply
	switch {
	case r.Overran():
		return true
	case x.failure != nil:
		return false
	case r.Usage.Output > 0:
		return r.Usage.Output > probeOutput+2
	}
	return r.Finish != "length" && r.Count(p.client.count).Total > 2*probeOutput
}

// refusesField reports whether f may be a refusal of one of d's fields. Some servers refuse with a 500 or inside a 200.
// That counts if it names a field, or if it comes inside a 200 although the request was retried.
func refusesField(d llmapi.Dialect, f *session.Failure, retried bool) bool {
	if f.Kind == session.KindServerError {
		return d.Without(f.Message) != d || strings.Contains(f.Message, d.LimitField) || retried && f.HTTPStatus == 0
	}
	return f.Kind == session.KindHTTP && (f.HTTPStatus == http.StatusBadRequest || f.HTTPStatus == http.StatusUnprocessableEntity)
}

// isTransient reports whether the same request may well succeed in a moment.
func isTransient(f *session.Failure) bool {
	return f.Kind == session.KindRateLimited || f.Kind == session.KindServerError || f.Kind == session.KindStreamCut
}

// dropFields stops sending the fields that a refusal names or, if it names none, the least standard ones left.
// It reports false if there is nothing left to drop.
func (p *prober) dropFields(message string, switched *bool) bool {
	d := &p.target.dialect
	before := *d
	*d = d.Without(message)
	limitNamed := !*switched && strings.Contains(message, d.LimitField)
	switch {
	case *d != before:
	case !limitNamed && (d.IgnoreEOS || d.MinTokens):
		d.IgnoreEOS, d.MinTokens = false, false
	case !limitNamed && d.StreamOptions:
		d.StreamOptions = false
	case !limitNamed && (d.CacheControl || d.ListPrompt):
		d.CacheControl, d.ListPrompt = false, false
	case !*switched:
		*switched = true
		p.switchLimitField()
	}
	return *d != before
}

func (p *prober) switchLimitField() {
	names, d := p.client.api.LimitFields, &p.target.dialect
	d.LimitField = names[(slices.Index(names, d.LimitField)+1)%len(names)]
}

// forcesOutput reports whether r, the reply to a request for one word, was made to run to its limit.
func (p *prober) forcesOutput(r *llmapi.Reply) bool {
	c, d := p.client, p.target.dialect
	asked := d.IgnoreEOS || d.MinTokens || llmapi.Present(c.extra.Get("ignore_eos"))
	forced := asked && (r.Finish == "length" || r.Usage.Output >= probeOutput)
	if !forced && r.Usage.Output <= probeOutput && !r.Overran() && !c.config.NoForceOutput && llmapi.CanForce(c.extra) {
		p.note("cannot be made to reach an output length, so replies may be shorter than asked for")
	}
	return forced
}
