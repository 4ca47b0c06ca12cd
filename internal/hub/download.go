package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// MaxBytes bounds a download. The largest tokenizers in use have about 35 MB.
const MaxBytes = 128 << 20

const (
	connectTimeout  = 3 * time.Second
	responseTimeout = 10 * time.Second
	downloadTimeout = 5 * time.Minute
	maxRedirects    = 10
	commitHeader    = "X-Repo-Commit"
)

// download returns a file and the commit that the hub names for it, which is unchecked.
func download(ctx context.Context, model, revision, file string) (data []byte, commit string, err error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	address := strings.Join([]string{endpoint, model, "resolve", url.PathEscape(revision), file}, "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Host == "" {
		return nil, "", errors.New("HF_ENDPOINT is not a URL; use the form https://HOST")
	}
	secret := token()
	if secret != "" {
		req.Header.Set("Authorization", "Bearer "+secret)
	}
	resp, err := newClient().Do(req)
	if err != nil {
		return nil, "", transferError(req.URL.Host, err, secret)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, "", statusError(req.URL.Host, resp.StatusCode, revision, file)
	}
	data, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, MaxBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, "", fmt.Errorf("%s is over the limit of %d MiB; check the name and HF_ENDPOINT", file, MaxBytes>>20)
	}
	if err != nil {
		return nil, "", transferError(req.URL.Host, err, secret)
	}
	if !json.Valid(data) {
		return nil, "", fmt.Errorf("%s did not send JSON, perhaps a login page; check HF_ENDPOINT and the proxy", req.URL.Host)
	}
	return data, commitOf(resp), nil
}

func newClient() *http.Client {
	return &http.Client{
		Timeout:       downloadTimeout,
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout:   responseTimeout,
			ResponseHeaderTimeout: responseTimeout,
			DisableKeepAlives:     true,
		},
	}
}

// checkRedirect is stricter than net/http, which passes a token on to subdomains and other ports.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; req.URL.Scheme != first.Scheme || req.URL.Host != first.Host {
		req.Header.Del("Authorization")
	}
	return nil
}

// commitOf looks back through the redirects, since a large file comes from a host that does not send the header.
func commitOf(resp *http.Response) (commit string) {
	for ; resp != nil; resp = resp.Request.Response {
		commit = cmp.Or(resp.Header.Get(commitHeader), commit)
	}
	return commit
}

func transferError(host string, err error, secret string) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The URL may hold a signature, so leave it out.
	}
	if secret != "" && strings.Contains(err.Error(), secret) {
		err = errors.New(strings.ReplaceAll(err.Error(), secret, "[token]"))
	}
	return fmt.Errorf("cannot download from %s: %w; check the network and HF_ENDPOINT, or give a local file", host, err)
}

func statusError(host string, status int, revision, file string) error {
	advice := "try again later, or give a local file"
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		advice = "check the name; for a gated or private model, set HF_TOKEN to a token that has access"
	case http.StatusNotFound:
		advice = fmt.Sprintf("check the name, and that revision %s has a %s", revision, file)
	}
	return fmt.Errorf("%s answered %d %s; %s", host, status, http.StatusText(status), advice)
}
