package scrape

import (
	"cmp"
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

// Start samples each target until stop is called, which returns at once with a warning for each that failed.
// It calls save for one sample at a time.
func Start(targets []Target, tlsConfig *tls.Config, save func(report.ServerSample) error) (stop func() []string) {
	return start(targets, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig.Clone()}, save)
}

func start(targets []Target, transport http.RoundTripper, save func(report.ServerSample) error) (stop func() []string) {
	client := &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: refuseOtherOrigin}
	ctx, cancel := context.WithCancel(context.Background())
	var saving sync.Mutex
	saveLocked := func(sample report.ServerSample) error {
		saving.Lock()
		defer saving.Unlock()
		return save(sample)
	}
	var samplers sync.WaitGroup
	warnings := make([]string, len(targets))
	for i, t := range targets {
		samplers.Go(func() { warnings[i] = t.poll(ctx, client, saveLocked) })
	}
	return func() []string {
		cancel()
		samplers.Wait()
		client.CloseIdleConnections()
		return slices.DeleteFunc(warnings, func(w string) bool { return w == "" })
	}
}

// refuseOtherOrigin keeps credentials from following a redirect elsewhere.
func refuseOtherOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > 3 || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// poll samples until ctx is done, and returns its warning or "".
func (t Target) poll(ctx context.Context, client *http.Client, save func(report.ServerSample) error) string {
	var saved, failed int
	var firstErr error
	for ctx.Err() == nil {
		next := time.After(interval)
		sample, err := t.sample(ctx, client)
		if err == nil {
			err = save(sample)
		}
		if err == nil {
			saved++
		} else if ctx.Err() == nil {
			failed++
			firstErr = cmp.Or(firstErr, err)
			next = time.After(min(time.Duration(failed)*interval, timeout)) // Back off from a failing server.
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	switch {
	case saved == 0 && failed == 0:
		return fmt.Sprintf("Warning: no metrics from %s: the run was over before it answered.", t.name)
	case saved == 0:
		return fmt.Sprintf("Warning: no metrics from %s: %v. Check --server-metrics; llama-server needs --metrics, "+
			"and SGLang --enable-metrics.", t.name, firstErr)
	case failed > 0:
		return fmt.Sprintf("Warning: %d of %d readings of %s failed, the first because %v.", failed, failed+saved, t.name, firstErr)
	}
	return ""
}

// sample tries each candidate URL, and from then on uses only the first that works.
func (t *Target) sample(ctx context.Context, client *http.Client) (sample report.ServerSample, first error) {
	for _, page := range t.pages {
		sample, err := t.read(ctx, client, page)
		if err == nil {
			t.pages = []*url.URL{page}
			return sample, nil
		}
		first = cmp.Or(first, err)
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
		return sample, safeError(err)
	}
	request.Header = http.Header{"User-Agent": {"parley"}, "Accept": {"text/plain"}}
	maps.Copy(request.Header, t.header)
	response, err := client.Do(request)
	if err != nil {
		return sample, safeError(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return sample, statusError(response.StatusCode)
	}
	at := time.Now().UTC()
	if sample, err = parse(response.Body); err != nil {
		return sample, safeError(err)
	}
	sample.At, sample.URL = at, t.name
	return sample, nil
}

// safeError passes on only errors that cannot quote the URL or the server's words, which may hold a secret.
func safeError(err error) error {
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
