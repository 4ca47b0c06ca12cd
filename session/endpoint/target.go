package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
}

// versioned matches a path that needs no /v1: /v1beta/openai, or Azure's /openai/deployments/NAME.
var versioned = regexp.MustCompile(`/(v\d+((alpha|beta)\d*)?|deployments)(/|$)`)

func (c *Client) newTarget(raw string) (*target, error) {
	base, err := ParseURL(raw)
	if err != nil {
		return nil, err
	}
	path, whole := strings.CutSuffix(strings.TrimRight(base.Path, "/"), c.api.path())
	if !whole && !versioned.MatchString(path) {
		path += "/v1"
	}
	t := &target{base: base, header: c.headerFor(base.User), dialect: c.firstDialect()}
	base.Path, base.RawPath, base.User, base.Fragment = path, "", nil, ""
	t.generate = t.at(path + c.api.path())
	t.name = (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: t.root()}).String()
	return t, nil
}

// root is the path under which a server's own routes, such as /props, are found.
func (t *target) root() string { return strings.TrimSuffix(t.base.Path, "/v1") }

func (t *target) at(path string) *url.URL {
	u := *t.base
	u.Path = path
	return &u
}

// ParseURL never quotes raw in an error, as it may hold a password.
func ParseURL(raw string) (*url.URL, error) {
	const cure = "write it like localhost:8000 or https://host/v1"
	raw = strings.TrimSpace(raw)
	if beforeQuery, _, _ := strings.Cut(raw, "?"); !strings.Contains(beforeQuery, "://") {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return nil, errors.New("the server URL is malformed: " + cure)
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("the server URL has the scheme %q, not http or https: %s", u.Scheme, cure)
	case u.Hostname() == "":
		return nil, errors.New("the server URL has no host: " + cure)
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return nil, errors.New("the server URL has a port above 65535: " + cure)
	}
	return u, nil
}

// headerFor returns the headers that every request to a URL with this user (or none) has.
func (c *Client) headerFor(user *url.Userinfo) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"parley"}}
	c.api.setHeaders(header, c.config.APIKey)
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
