package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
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

// prober examines one server.
type prober struct {
	client       *Client
	target       *target
	requestsLeft int    // requests
	prompt       string // of every prompt: random, so that a run finds nothing of it in a cache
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

// send spends one request on the opening followed by text.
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

// explain turns the failure of a request for model into an error with a cure.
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
