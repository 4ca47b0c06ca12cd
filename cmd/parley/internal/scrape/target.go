package scrape

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/parley/internal/address"
	"example.com/parley/session/endpoint"
)

// auto stands for the servers that the run's requests go to.
const auto = "auto"

// Target is one server's page of metrics.
type Target struct {
	name   string     // holds no secret
	pages  []*url.URL // candidate URLs, the likeliest first
	header http.Header
}

// Targets checks the given URLs. The run's key and headers go only to the servers that its requests go to.
func Targets(given []string, run endpoint.Config) (targets []Target, err error) {
	var servers, pages []*url.URL
	for _, raw := range run.URLs {
		if u, err := address.Parse(raw); err == nil { // the run itself refuses a bad one
			servers = append(servers, u)
		}
	}
	for _, raw := range given {
		if raw == auto {
			for _, u := range servers {
				pages = append(pages, &url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host})
			}
			continue
		}
		u, err := address.Parse(raw)
		if err != nil {
			return nil, err
		}
		pages = append(pages, u)
	}
	for _, u := range pages {
		t := newTarget(u)
		if slices.ContainsFunc(servers, func(s *url.URL) bool { return sameOrigin(s, u) }) {
			t.header = credentials(run, u)
		}
		if slices.ContainsFunc(targets, func(o Target) bool { return o.pages[0].String() == t.pages[0].String() }) {
			continue
		}
		if slices.ContainsFunc(targets, func(o Target) bool { return o.name == t.name }) { // they differ by a query
			t.name += fmt.Sprintf("#%d", len(targets)+1)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func newTarget(u *url.URL) (t Target) {
	paths := []string{u.Path}
	if path := strings.TrimRight(u.Path, "/"); path == "" || strings.HasSuffix(path, "/v1") {
		base := strings.TrimSuffix(path, "/v1")
		paths = []string{base + "/metrics", base + "/prometheus/metrics", base + "/v1/metrics"} // the usual, trtllm-serve's and NIM's
	}
	for _, path := range paths {
		page := *u
		page.Path = path
		t.pages = append(t.pages, &page)
	}
	t.name = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: paths[0]}).String()
	return t
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

func credentials(run endpoint.Config, page *url.URL) http.Header {
	header := http.Header{}
	if run.APIKey != "" && page.User == nil {
		header.Set("Authorization", "Bearer "+run.APIKey)
	}
	for name, values := range run.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}
