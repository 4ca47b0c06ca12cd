// Package scrape samples servers' own Prometheus metrics while a run goes on. Nothing here can fail or hold up the run.
package scrape

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"example.com/parley/internal/wire"
	"example.com/parley/report"
)

const (
	interval = 500 * time.Millisecond
	timeout  = 5 * time.Second
)

// Start samples each target until stop is called, which returns at once with a warning for each that gave trouble.
// It calls save for one sample at a time.
func Start(targets []Target, tlsConfig *tls.Config, save func(report.ServerSample) error) (stop func() []string) {
	return start(targets, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig.Clone()}, save)
}

func start(targets []Target, transport http.RoundTripper, save func(report.ServerSample) error) (stop func() []string) {
	client := &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: stayOnServer}
	ctx, cancel := context.WithCancel(context.Background())
	var saving sync.Mutex
	saveAlone := func(sample report.ServerSample) error {
		saving.Lock()
		defer saving.Unlock()
		return save(sample)
	}
	var samplers sync.WaitGroup
	warnings := make([]string, len(targets))
	for i, t := range targets {
		samplers.Go(func() { warnings[i] = t.watch(ctx, client, saveAlone) })
	}
	return func() []string {
		cancel()
		samplers.Wait()
		client.CloseIdleConnections()
		return slices.DeleteFunc(warnings, func(w string) bool { return w == "" })
	}
}

// stayOnServer keeps credentials from following a redirect elsewhere.
func stayOnServer(next *http.Request, via []*http.Request) error {
	if len(via) > 3 || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// watch samples until ctx is done, and returns its warning or "".
func (t Target) watch(ctx context.Context, client *http.Client, save func(report.ServerSample) error) string {
	var saved, lost int
	var trouble error
	for ctx.Err() == nil {
		pause := time.After(interval)
		sample, err := t.sample(ctx, client)
		if err == nil {
			err = save(sample)
		}
		if err == nil {
			saved++
		} else if ctx.Err() == nil {
			if lost++; lost == 1 {
				trouble = err
			}
			pause = time.After(min(time.Duration(lost)*interval, timeout)) // spare a server that is in trouble
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	switch {
	case saved == 0 && lost == 0:
		return fmt.Sprintf("Warning: no metrics from %s: the run was over before it answered.", t.name)
	case saved == 0:
		return fmt.Sprintf("Warning: no metrics from %s: %v. Check --server-metrics; llama-server needs --metrics, "+
			"and SGLang --enable-metrics.", t.name, trouble)
	case lost > 0:
		return fmt.Sprintf("Warning: %d of %d readings of %s failed, the first because %v.", lost, lost+saved, t.name, trouble)
	}
	return ""
}

// sample tries each place where the page may be, and keeps to the first that works.
func (t *Target) sample(ctx context.Context, client *http.Client) (sample report.ServerSample, first error) {
	for _, page := range t.pages {
		sample, err := t.read(ctx, client, page)
		if err == nil {
			t.pages = []*url.URL{page}
			return sample, nil
		}
		if first == nil {
			first = err
		}
		if !errors.Is(err, errNoMetrics) && !errors.Is(err, statusError(http.StatusNotFound)) {
			break
		}
	}
	return sample, first
}

type statusError int

func (s statusError) Error() string { return fmt.Sprintf("it answered with status %d", int(s)) }

func (t *Target) read(ctx context.Context, client *http.Client, page *url.URL) (sample report.ServerSample, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return sample, explain(err)
	}
	request.Header = http.Header{"User-Agent": {"parley"}, "Accept": {"text/plain"}}
	maps.Copy(request.Header, t.header)
	response, err := client.Do(request)
	if err != nil {
		return sample, explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return sample, statusError(response.StatusCode)
	}
	at := time.Now().UTC()
	if sample, err = parse(response.Body); err != nil {
		return sample, explain(err)
	}
	sample.At, sample.URL = at, t.name
	return sample, nil
}

// explain repeats only errors that cannot quote the URL or the server's words, which may hold a secret.
func explain(err error) error {
	if errors.Is(err, errNoMetrics) || errors.Is(err, errTooLarge) {
		return err
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return fmt.Errorf("it took over %v to answer", timeout)
	}
	if wire.RefusedCertificate(err) {
		return errors.New(wire.NeedsCertificate)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("it could not be reached (%w)", opErr.Err)
	}
	if certErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is not trusted (%w)", certErr.Err)
	}
	return errors.New("its answer was cut short, or is not in the protocol that the URL names")
}
