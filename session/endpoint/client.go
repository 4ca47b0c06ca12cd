package endpoint

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/prefix"
	"example.com/parley/internal/tokens"
	"example.com/parley/internal/wire"
	"example.com/parley/internal/words"
)

const (
	defaultTimeout       = 10 * time.Minute
	defaultSessionHeader = "X-Session-ID"
	connectTimeout       = 30 * time.Second // generous, as a server under load may drop a few SYNs
	reachTimeout         = 5 * time.Second
)

// keptPieces is how many of the latest distinct pieces of prompts count as reusable by other sessions.
const keptPieces = 800_000

// ErrUnreachable is wrapped by Preflight and Reach when no connection can be made.
var ErrUnreachable = errors.New("cannot connect")

// Client is a session.Endpoint. Call Preflight, if at all, before the first Open.
type Client struct {
	config  Config
	api     *llmapi.API
	targets []*target
	extra   llmapi.Fields
	secrets secrets
	maker   words.Maker
	index   prefix.Index
	opened  atomic.Uint64

	requests atomic.Int64
	frames   atomic.Int64

	count         llmapi.Counter
	tokensPerWord float64 // of made-up text
	constantUsage int     // the prompt tokens that the server reports whatever it is sent, or 0
	calibrated    bool    // tokensPerWord is the server's figure

	finishWait time.Duration // how long usage and [DONE] may take to follow a finish reason

	dialer   *wire.Dialer
	proxied  *http.Transport // for the targets that have no pool of their own
	unpooled *http.Transport // never reuses a connection
}

// New checks config and returns a Client. It sends nothing.
func New(config Config) (*Client, error) {
	if len(config.URLs) == 0 {
		return nil, errors.New("no server URL: give one such as localhost:8000")
	}
	if config.Timeout < 0 {
		return nil, fmt.Errorf("the request timeout is %v: it must be positive", config.Timeout)
	}
	if config.TrimHistory < 0 {
		return nil, fmt.Errorf("the history is to be trimmed to %d tokens: the number must be positive", config.TrimHistory)
	}
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.SessionHeader = http.CanonicalHeaderKey(cmp.Or(config.SessionHeader, defaultSessionHeader))
	config.Models = slices.Clone(config.Models)
	if err := checkHeaders(config); err != nil {
		return nil, err
	}
	api, err := llmapi.Find(config.API)
	if err != nil {
		return nil, err
	}
	config.Salt = cmp.Or(config.Salt, rand.Text())
	c := &Client{config: config, api: api, maker: words.Maker{Salt: config.Salt}, count: tokens.Count, tokensPerWord: 1, finishWait: 2 * time.Second}
	c.index.Keep = keptPieces
	if config.CountTokens != nil {
		c.count = config.CountTokens
		c.setWordCost(c.localWordCost(words.Sample(sampleWords, false)), c.localWordCost(words.Sample(sampleWords, true)))
	}
	if c.extra, err = c.api.ParseExtra(config.Extra); err != nil {
		return nil, err
	}
	for _, raw := range config.URLs {
		t, err := c.newTarget(raw)
		if err != nil {
			return nil, err
		}
		c.targets = append(c.targets, t)
	}
	c.secrets = findSecrets(config)
	c.dialer = wire.NewDialer(connectTimeout)
	c.proxied, c.unpooled = newTransport(c.dialer, config.TLS), newTransport(c.dialer, config.TLS)
	c.unpooled.DisableKeepAlives = true
	for _, t := range c.targets {
		if proxy, err := c.proxied.Proxy(&http.Request{URL: t.generateURL}); proxy == nil && err == nil {
			t.pool = wire.NewPool(c.dialer, t.generateURL, config.TLS)
		}
	}
	return c, nil
}

func newTransport(dialer *wire.Dialer, tlsConfig *tls.Config) *http.Transport {
	if tlsConfig = tlsConfig.Clone(); tlsConfig != nil {
		tlsConfig.NextProtos = nil
	}
	var http1 http.Protocols // one stream to a connection, or a socket's stamps would not be that stream's
	http1.SetHTTP1(true)
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            dialer.DialContext,
		Protocols:              &http1,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    1 << 20,
		MaxResponseHeaderBytes: wire.MaxHeader,
		ReadBufferSize:         1024,
		WriteBufferSize:        2048,
	}
}

// Received returns how many frames of replies have arrived so far. While it grows, the server is up.
func (c *Client) Received() int64 { return c.frames.Load() }

// URLs returns the base URLs as they stand in Result.URL: without password, query or /v1.
func (c *Client) URLs() []string {
	names := make([]string, len(c.targets))
	for i, t := range c.targets {
		names[i] = t.name
	}
	return names
}

// LeastOutput returns the lowest limit on a reply that every server of the API takes.
func (c *Client) LeastOutput() int { return max(c.api.MinOutput, 1) }

// Clock says where a token's arrival is timed: "kernel", or "user" if the kernel gives no timestamps.
func (c *Client) Clock() string {
	if c.dialer.KernelStamps() {
		return "kernel"
	}
	return "user"
}

// Close closes the idle connections.
func (c *Client) Close() {
	for _, t := range c.targets {
		if t.pool != nil {
			t.pool.CloseIdleConnections()
		}
	}
	c.proxied.CloseIdleConnections()
	c.dialer.Close()
}

// newUUID returns a random (version 4) UUID.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
