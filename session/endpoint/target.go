package endpoint

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/parley/internal/address"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/wire"
)

// target is one server.
type target struct {
	name        string   // the base URL, safe to show
	base        *url.URL // up to and including /v1, with the user's query
	generateURL *url.URL
	header      http.Header
	pool        *wire.Pool // nil behind a proxy
	dialect     llmapi.Dialect
	window      int // of the context, in tokens; 0 is unknown

	asksCertificate bool         // it asked Reach for a client certificate
	connectTime     atomic.Int64 // of the newest connection, in nanoseconds: a round trip or more
}

// versioned matches a path that needs no /v1: /v1beta/openai, or Azure's /openai/deployments/NAME.
var versioned = regexp.MustCompile(`/(v\d+((alpha|beta)\d*)?|deployments)(/|$)`)

// azure matches the host and path of Azure OpenAI, or of a gateway in front of it.
var azure = regexp.MustCompile(`^[^/]*\.azure(\.com|-api\.net)/|/openai/deployments/`)

func (c *Client) newTarget(raw string) (*target, error) {
	base, err := address.Parse(raw)
	if err != nil {
		return nil, err
	}
	route, err := parsePath(c.config.Path)
	if err != nil {
		return nil, err
	}
	t, user := &target{base: base, dialect: c.api.DefaultDialect(c.extra)}, base.User
	given, own := strings.TrimRight(base.Path, "/"), c.api.Path
	if named, _ := llmapi.ForPath(given); route == nil && named != nil && named != c.api {
		return nil, fmt.Errorf("the server URL ends in %s: add --endpoint-type %s, or leave that part out", named.Path, named.Name)
	}
	base.Path, base.RawPath, base.User, base.Fragment = basePath(given), "", nil, ""
	t.generateURL = t.urlFor(base.Path + own)
	if route != nil {
		base.RawQuery = strings.Trim(base.RawQuery+"&"+route.RawQuery, "&")
		t.generateURL = t.urlFor(given + route.Path)
		if named, before := llmapi.ForPath(strings.TrimRight(t.generateURL.Path, "/")); named != nil {
			base.Path = before // the list of models lies beside a route with a usual name
		}
	}
	t.header = c.headerFor(t.generateURL, user)
	t.name = (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: t.root()}).String()
	return t, nil
}

// parsePath reads Config.Path, which may have a query. It returns nil if there is none.
func parsePath(raw string) (*url.URL, error) {
	if raw = strings.TrimRight(strings.TrimLeft(raw, "/ "), " "); raw == "" {
		return nil, nil
	}
	route, err := url.Parse("/" + raw)
	if err != nil || strings.Contains(route.Path, "://") {
		return nil, errors.New("--endpoint is no path: write it like v1/chat/completions, and give the server with --url")
	}
	return route, nil
}

// basePath returns the path under which an API's routes are found.
func basePath(given string) string {
	named, path := llmapi.ForPath(given)
	if named == nil && !versioned.MatchString(path) {
		path += "/v1"
	}
	return path
}

// setWindow leaves most of a small context to the prompt.
func (t *target) setWindow(tokens int) {
	t.window = tokens
	if tokens > 0 {
		t.dialect.DefaultLimit = min(t.dialect.DefaultLimit, max(tokens/4, 1))
	}
}

// root is the path under which a server's own routes, such as /props, are found.
func (t *target) root() string { return strings.TrimSuffix(t.base.Path, "/v1") }

func (t *target) urlFor(path string) *url.URL {
	u := *t.base
	u.Path = path
	return &u
}

// headerFor returns the headers that every request to the server of route has. user may be nil.
func (c *Client) headerFor(route *url.URL, user *url.Userinfo) http.Header {
	// A compressor may hold tokens back, and a request with no Accept-Encoding allows one.
	header := http.Header{"Content-Type": {"application/json"}, "Accept-Encoding": {"identity"}, "User-Agent": {"parley"}}
	c.api.SetHeaders(header, c.config.APIKey)
	if c.config.APIKey != "" && azure.MatchString(route.Hostname()+route.Path) {
		header.Set("Api-Key", c.config.APIKey) // the bearer token stays, as the key may be one of Entra ID
	}
	if user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
	}
	for name, values := range c.config.Header {
		header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	return header
}
