package endpoint

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/goccy/go-json"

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
	response, err := c.fresh.RoundTrip(t.newRequest(ctx, http.MethodGet, t.at(path), nil))
	if err != nil && ctx.Err() != nil { // Reach has shown that the server takes connections
		return nil, fail(session.KindTimeout, "no answer within %v", timeout)
	} else if err != nil {
		return nil, fail(session.KindConnect, "%s", c.secrets.clean(connectFailure(err).Message))
	}
	defer func() { _ = response.Body.Close() }()
	var r io.Reader
	var f *session.Failure
	if response.StatusCode == http.StatusOK {
		r, f = content(response)
	} else {
		f = refusal(response)
	}
	if f != nil {
		f.Message = c.secrets.clean(f.Message)
		return nil, f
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
			window = leastKnown(window, cmp.Or(m.MaxModelLen, m.Meta.Context, m.ContextLength, m.ContextWindow))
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
	window := leastKnown(details.Settings.Context, details.MaxTotalTokens)
	for _, loaded := range details.Loaded {
		if slices.ContainsFunc(models, func(model string) bool { return sameModel(loaded.Name, model) }) {
			window = leastKnown(window, loaded.ContextLength)
		}
	}
	return window
}

// sameModel allows for Ollama, which lists "name" as "name:latest".
func sameModel(listed, model string) bool { return listed == model || listed == model+":latest" }

// leastKnown returns the lesser of a and b, where 0 is unknown.
func leastKnown(a, b int) int {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}
