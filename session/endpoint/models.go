package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/internal/llmapi"
	"example.com/parley/session"
)

const (
	listTimeout    = 10 * time.Second
	detailTimeout  = 2 * time.Second
	maxDescription = 16 << 20
)

// listedModel is an entry of /v1/models. Each kind of server has its own name for the context window.
type listedModel struct {
	ID            string `json:"id"`
	MaxModelLen   int    `json:"max_model_len"`
	ContextLength int    `json:"context_length"`
	ContextWindow int    `json:"context_window"`
	Meta          struct {
		Context int `json:"n_ctx"`
	} `json:"meta"`
}

// get returns the body of a GET request to t.
func (c *Client) get(ctx context.Context, t *target, path string, timeout time.Duration) ([]byte, *session.Failure) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c.requests.Add(1)
	response, err := c.unpooled.RoundTrip(t.newRequest(ctx, http.MethodGet, t.urlFor(path), nil))
	if err != nil && ctx.Err() != nil { // Reach has shown that the server takes connections
		return nil, fail(session.KindTimeout, "no answer within %v", timeout)
	} else if err != nil {
		return nil, fail(session.KindConnect, "%s", c.secrets.clean(connectFailure(err).Message))
	}
	defer func() { _ = response.Body.Close() }()
	r, f := llmapi.Body(response)
	if f != nil {
		f.Message = c.secrets.clean(f.Message)
		return nil, fromAPI(f)
	}
	body, _ := io.ReadAll(io.LimitReader(r, maxDescription)) // a part will not parse
	return body, nil
}

func (c *Client) listModels(ctx context.Context, t *target) ([]listedModel, *session.Failure) {
	body, f := c.get(ctx, t, t.base.Path+"/models", listTimeout)
	if f != nil {
		return nil, f
	}
	var list struct {
		Data []listedModel `json:"data"`
	}
	if json.Unmarshal(body, &list) != nil && json.Unmarshal(body, &list.Data) != nil { // Together's list is bare
		return nil, fail(session.KindBadResponse, "the answer is no list of models")
	}
	return slices.DeleteFunc(list.Data, func(m listedModel) bool { return m.ID == "" }), nil
}

// contextWindow returns the smallest window of the models in use, or 0 if the server does not say.
func (c *Client) contextWindow(ctx context.Context, t *target, listed []listedModel) (window int) {
	for _, m := range listed {
		if len(listed) == 1 || slices.Contains(c.config.Models, m.ID) {
			window = minKnown(window, cmp.Or(m.MaxModelLen, m.Meta.Context, m.ContextLength, m.ContextWindow))
		}
	}
	for _, path := range []string{"/props", "/info", "/api/ps"} {
		if window > 0 {
			break
		}
		if body, f := c.get(ctx, t, t.root()+path, detailTimeout); f == nil {
			window = windowIn(body, c.config.Models)
		}
	}
	return window
}

// windowIn reads llama.cpp's /props, TGI's /info or Ollama's /api/ps.
func windowIn(body []byte, models []string) int {
	var details struct {
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		MaxTotalTokens int `json:"max_total_tokens"`
		Loaded         []struct {
			Name          string `json:"name"`
			ContextLength int    `json:"context_length"`
		} `json:"models"`
	}
	if json.Unmarshal(body, &details) != nil {
		return 0
	}
	window := minKnown(details.Settings.Context, details.MaxTotalTokens)
	for _, loaded := range details.Loaded {
		if slices.ContainsFunc(models, func(model string) bool { return sameModel(loaded.Name, model) }) {
			window = minKnown(window, loaded.ContextLength)
		}
	}
	return window
}

// sameModel allows for Ollama, which lists "name" as "name:latest".
func sameModel(listed, model string) bool { return listed == model || listed == model+":latest" }

// minKnown returns the lesser of a and b, where 0 is unknown.
func minKnown(a, b int) int {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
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
	case f.Kind == session.KindConnect || isAuthFailure(f) || p.target.wantsCertificate(f):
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
		if i > 0 && p.requestsLeft > 0 {
			if x := p.send(ctx, "", llmapi.Options{Model: model, Output: shortOutput}); x.failure != nil {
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
