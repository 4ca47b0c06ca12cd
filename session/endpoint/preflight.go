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
		p := &prober{client: c, target: t, left: maxProbes, opening: rand.Text()[:8] + ". Reply with only the word OK."}
		stop := c.announceWait(t)
		err := p.examine(ctx, &server, i == 0)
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
	server.Models, server.LimitField = slices.Clone(c.config.Models), c.targets[0].dialect.limitField
	return server, nil
}

// announceWait tells the user that Preflight is waiting for t, until stop is called.
func (c *Client) announceWait(t *target) (stop func()) {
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
	client  *Client
	target  *target
	left    int    // requests
	opening string // of every prompt: random, so that a run finds nothing of it in a cache
	listed  []listedModel
	notes   []string
}

func (p *prober) examine(ctx context.Context, server *Server, calibrate bool) error {
	if err := p.findModel(ctx); err != nil {
		return err
	}
	baseline, err := p.negotiate(ctx)
	if err != nil {
		return err
	}
	if p.client.firstDialect().cacheControl && !p.target.dialect.cacheControl {
		p.note("refuses cache_control, so it is not asked to cache prompts")
	}
	server.ForcesOutput = p.forces(baseline) && server.ForcesOutput
	window := p.client.contextWindow(ctx, p.target, p.listed) // only now has Ollama loaded the model
	p.target.setWindow(window)
	server.ContextWindow = leastKnown(server.ContextWindow, window)
	if calibrate {
		p.calibrate(ctx, baseline.usage.prompt, window)
	}
	server.ReportsUsage = server.ReportsUsage && baseline.usage.prompt > 0 && baseline.usage.prompt != p.client.fakePrompt
	return p.checkUnlisted(ctx)
}

func (p *prober) note(format string, args ...any) {
	p.notes = append(p.notes, p.target.name+" "+fmt.Sprintf(format, args...))
}

// findModel reads the server's list of models, which only matters if none was named.
func (p *prober) findModel(ctx context.Context) error {
	c := p.client
	var f *session.Failure
	p.listed, f = c.listModels(ctx, p.target)
	switch {
	case len(c.config.Models) > 0:
	case len(p.listed) == 1:
		c.config.Models = []string{p.listed[0].ID}
	case len(p.listed) > 1:
		return fmt.Errorf("%s has several models: choose with -m from %s", p.target.name, p.modelNames())
	case f == nil:
		return fmt.Errorf("%s lists no model: load one, or name it with -m", p.target.name)
	case f.Kind == session.KindConnect || denied(f) || p.target.wantsCertificate(f):
		return p.explain(f, "")
	default:
		return fmt.Errorf("%s does not list its models (%s): check the URL, or name one with -m", p.target.name, describe(f))
	}
	return nil
}

func (p *prober) unlisted(model string) bool {
	return len(p.listed) > 0 && !slices.ContainsFunc(p.listed, func(m listedModel) bool { return sameModel(m.ID, model) })
}

// checkUnlisted tries the further models that the server does not list, while requests are left.
func (p *prober) checkUnlisted(ctx context.Context) error {
	for i, model := range p.client.config.Models {
		if !p.unlisted(model) {
			continue
		}
		if i > 0 && p.left > 0 {
			if x := p.send(ctx, "", options{model: model, output: briefOutput}); x.failure != nil {
				return p.explain(x.failure, model)
			}
		}
		p.note("does not list the model %q; it lists %s", model, p.modelNames())
	}
	return nil
}

func (p *prober) modelNames() string {
	const most = 8
	var names []string
	for _, m := range p.listed[:min(most, len(p.listed))] {
		names = append(names, p.client.secrets.clean(m.ID))
	}
	if len(p.listed) > most {
		names = append(names, fmt.Sprintf("and %d more", len(p.listed)-most))
	}
	return strings.Join(names, ", ")
}

// send spends one request on the opening followed by text.
func (p *prober) send(ctx context.Context, text string, o options) *exchange {
	p.left--
	c, d := p.client, p.target.dialect
	o.model, o.output = cmp.Or(o.model, c.config.Models[0]), max(o.output, c.api.traits().leastOutput)
	m := dataset.Message{Role: "user", Parts: []dataset.Part{{Text: p.opening}, {Text: text}}}
	body, _ := c.api.appendMessage(c.api.openBody(nil, d), m, place{first: true}, c.maker) // only an Extra can fail
	f := c.bodyFields(d, o)
	if bytes.Contains(f.get("thinking"), []byte("budget_tokens")) { // it would be above a probe's limit
		f.remove("thinking")
	}
	if c.extra.hasAny("min_tokens") { // the user's minimum may be above a probe's limit
		f.set("min_tokens", f.get(d.limitField))
	}
	x := &exchange{target: p.target, header: http.Header{"X-Request-Id": {newUUID()}}, body: c.api.closeBody(body, nil, f, d)}
	x.reply.maxChunks = 2 * probeOutput
	c.run(ctx, x)
	c.loadTokenizer(&x.reply)
	return x
}

func denied(f *session.Failure) bool {
	return f.HTTPStatus == http.StatusUnauthorized || f.HTTPStatus == http.StatusForbidden
}

// wantsCertificate reports whether f refuses the client's certificate over HTTP, after the handshake, as nginx does.
func (t *target) wantsCertificate(f *session.Failure) bool {
	return t.asksCertificate && f.Kind == session.KindHTTP && strings.Contains(f.Message, "certificate")
}

func describe(f *session.Failure) string {
	if f.HTTPStatus != 0 {
		return fmt.Sprintf("HTTP %d: %s", f.HTTPStatus, f.Message)
	}
	return f.Message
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
	case denied(f) && p.client.config.APIKey != "":
		return fmt.Errorf("%s refused the API key (%s): check --api-key or %s; if the server wants the key in a header of its own, "+
			"send it as in -H api-key:KEY", name, describe(f), KeyVariable(p.client.config.API))
	case denied(f):
		return fmt.Errorf("%s refused access (%s): give a valid API key with --api-key or %s", name, describe(f), KeyVariable(p.client.config.API))
	case f.Kind == session.KindHTTP && p.unlisted(model):
		return fmt.Errorf("%s refused the model %q (%s): choose with -m from %s", name, model, describe(f), p.modelNames())
	case f.HTTPStatus == http.StatusNotFound:
		return fmt.Errorf("%s has no %s for the model %q (%s): check --url, --endpoint-type and -m", name, p.target.generate.Path, model, describe(f))
	}
	return fmt.Errorf("%s failed a trial request (%s): mend that, or go on regardless with --no-preflight", name, describe(f))
}
