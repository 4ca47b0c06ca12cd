package endpoint

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"example.com/parley/internal/address"
	"example.com/parley/internal/wire"
)

// target is one server.
type target struct {
	name     string   // the base URL, fit to show
	base     *url.URL // up to and including /v1, with the user's query
	generate *url.URL
	header   http.Header
	pool     *wire.Pool // nil behind a proxy
	dialect  dialect
	window   int // of the context, in tokens; 0 is unknown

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
	t, user := &target{base: base, dialect: c.firstDialect()}, base.User
	given, own := strings.TrimRight(base.Path, "/"), c.api.traits().path
	if name, _ := apiAt(given); route == nil && name != "" && apis[name] != c.api {
		return nil, fmt.Errorf("the server URL ends in %s: add --endpoint-type %s, or leave that part out", apis[name].traits().path, name)
	}
	base.Path, base.RawPath, base.User, base.Fragment = basePath(given), "", nil, ""
	t.generate = t.at(base.Path + own)
	if route != nil {
		base.RawQuery = strings.Trim(base.RawQuery+"&"+route.RawQuery, "&")
		t.generate = t.at(given + route.Path)
		if name, before := apiAt(strings.TrimRight(t.generate.Path, "/")); name != "" {
			base.Path = before // the list of models lies beside a route with a usual name
		}
	}
	t.header = c.headerFor(t.generate, user)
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

// apiAt returns the name of the API whose route ends path, if any, and what comes before that.
func apiAt(path string) (name, before string) {
	for _, name := range slices.Sorted(maps.Keys(apis)) { // chat first, as its route ends like another
		if before, found := strings.CutSuffix(path, apis[name].traits().path); found {
			return name, before
		}
	}
	return "", path
}

// basePath returns the path under which an API's routes are found.
func basePath(given string) string {
	name, path := apiAt(given)
	if name == "" && !versioned.MatchString(path) {
		path += "/v1"
	}
	return path
}

// setWindow leaves most of a small context to the prompt.
func (t *target) setWindow(tokens int) {
	t.window = tokens
	if tokens > 0 {
		t.dialect.defaultLimit = min(t.dialect.defaultLimit, max(tokens/4, 1))
	}
}

// root is the path under which a server's own routes, such as /props, are found.
func (t *target) root() string { return strings.TrimSuffix(t.base.Path, "/v1") }

func (t *target) at(path string) *url.URL {
	u := *t.base
	u.Path = path
	return &u
}

// headerFor returns the headers that every request to the server of route has. user may be nil.
func (c *Client) headerFor(route *url.URL, user *url.Userinfo) http.Header {
	// A compressor may hold tokens back, and a request with no Accept-Encoding allows one.
	header := http.Header{"Content-Type": {"application/json"}, "Accept-Encoding": {"identity"}, "User-Agent": {"parley"}}
	c.api.setHeaders(header, c.config.APIKey)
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

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// checkHeaders finds what net/http would refuse on every request.
func checkHeaders(config Config) error {
	unfit := func(value string) bool {
		return strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
	}
	if unfit(config.APIKey) {
		return errors.New("the API key holds a line break or another control character: remove it")
	}
	if !headerName.MatchString(config.SessionHeader) {
		return fmt.Errorf("the session header %q is no header name: use letters, digits and hyphens", config.SessionHeader)
	}
	for name, values := range config.Header {
		if !headerName.MatchString(name) {
			return errors.New("a header has a malformed name: use letters, digits and hyphens")
		}
		if slices.ContainsFunc(values, unfit) {
			return fmt.Errorf("the header %s holds a line break or another control character: remove it", name)
		}
	}
	return nil
}
