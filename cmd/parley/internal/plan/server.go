package plan

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/internal/llmapi"
	"example.com/parley/session/endpoint"
)

// serverFlags say where requests go and what they look like.
type serverFlags struct {
	Model             cli.List                    `short:"m" aliases:"model-names" placeholder:"NAME ..." help:"Models to ask for; a session keeps one. Default: the server's only model."`
	ModelSelection    string                      `name:"model-selection-strategy" enum:"round_robin,random" default:"round_robin" help:"How sessions get one of several models: round_robin or random."`
	URL               []string                    `short:"u" sep:"none" redact:"url" placeholder:"URL" help:"The server, with or without scheme and /v1. Repeat it for several; a session stays on one. Default: localhost:8000."`
	EndpointType      string                      `default:"chat" help:"The API to speak: chat, completions, responses or messages."`
	Endpoint          string                      `aliases:"custom-endpoint" redact:"url" placeholder:"PATH" help:"The path after --url, such as v1/chat/completions. Default: that of --endpoint-type."`
	ExtraInputs       cli.List                    `redact:"field" placeholder:"NAME:VALUE ..." help:"Add fields to every request body, as in temperature:0.7, or as a JSON object. Repeatable."`
	APIKey            cli.Optional[string]        `name:"api-key" redact:"all" placeholder:"KEY" help:"The server's API key. Default: OPENAI_API_KEY from the environment, or ANTHROPIC_API_KEY for --endpoint-type messages."`
	Header            []string                    `short:"H" sep:"none" redact:"header" placeholder:"NAME:VALUE" help:"Add a header to every request. Repeatable."`
	CACert            string                      `name:"ca-cert" placeholder:"FILE" help:"Also trust the certificates in this PEM file."`
	ClientCert        string                      `placeholder:"FILE" help:"Show the certificate in this PEM file to a server that asks for one (mutual TLS)."`
	ClientKey         string                      `placeholder:"FILE" help:"The PEM file with the private key of --client-cert. Default: that same file."`
	Insecure          bool                        `help:"Do not check the server's certificate."`
	SessionHeader     string                      `default:"X-Session-ID" help:"The header that tells a router which session a request belongs to."`
	Streaming         bool                        `negatable:"" default:"true" help:"Stream replies, as is the default. Without streaming there is no TTFT or ITL."`
	NoForceOutput     bool                        `name:"no-force-output-length" help:"Let the model stop before the output length, even where the server could force it."`
	Timeout           cli.Optional[time.Duration] `name:"request-timeout" default:"10m" help:"The longest that one request may take."`
	TrimHistory       int                         `placeholder:"TOKENS" help:"Drop the oldest exchanges to keep each prompt within this many tokens, as chat apps do."`
	Tokenizer         string                      `placeholder:"NAME" help:"Counts where the server does not: a tokenizer.json, its folder or a Hugging Face name. Default: the embedded one."`
	TokenizerRevision string                      `default:"main" help:"The revision of a Hugging Face tokenizer."`
	NoPreflight       bool                        `help:"Send no probes before the run. Needs -m, and lengths are neither forced nor corrected."`
}

const defaultURL = "localhost:8000"

// endpoint checks the flags and returns their settings.
func (f *serverFlags) endpoint(p *planner, simulate bool) (endpoint.Config, error) {
	cfg := endpoint.Config{
		URLs: f.URL, Models: f.Model, APIKey: f.APIKey.Value, Header: http.Header{}, SessionHeader: f.SessionHeader,
		NoStreaming: !f.Streaming, NoForceOutput: f.NoForceOutput, Timeout: f.Timeout.Value, TrimHistory: f.TrimHistory, Log: p.Log,
	}
	cfg.API, cfg.Path, cfg.RandomModel = genaiperf.API(f.EndpointType), strings.Trim(f.Endpoint, " "), f.ModelSelection == "random"
	if err := checkEndpointType(cfg.API); err != nil {
		return cfg, err
	}
	var err error
	if cfg.Extra, err = extraInputs(f.ExtraInputs); err != nil {
		return cfg, err
	}
	cfg.Secrets = secretValues(cfg.Extra)
	if stream, ok := extraStream(cfg.Extra); ok { // the results must say what was sent
		f.Streaming, cfg.NoStreaming = stream, !stream
	}
	if len(cfg.URLs) == 0 {
		cfg.URLs = []string{defaultURL}
	}
	if !f.APIKey.Given {
		cfg.APIKey = p.Getenv(endpoint.KeyVariable(cfg.API))
	}
	for i, header := range f.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			// The text may be a key, so it is not repeated.
			return cfg, usagef("-H: header %d has no colon; write it as -H 'Name: value'", i+1)
		}
		cfg.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	switch {
	case slices.Contains(cfg.Models, ""):
		return cfg, usagef("-m is empty; name a model, or leave it out for the server's only one")
	case f.NoPreflight && len(cfg.Models) == 0 && !simulate:
		return cfg, usagef("--no-preflight needs -m, because it is preflight that finds the model")
	case f.Insecure && f.CACert != "":
		return cfg, usagef("--insecure checks no certificate, so --ca-cert would do nothing; drop one of them")
	case f.ClientKey != "" && f.ClientCert == "":
		return cfg, usagef("--client-key needs --client-cert, the certificate that the key belongs to")
	}
	err = p.aboveZero("request-timeout", "trim-history")
	if err == nil {
		cfg.TLS, err = f.tls()
	}
	return cfg, err
}

func checkEndpointType(name string) error {
	switch {
	case slices.Contains(llmapi.Names(), name):
		return nil
	case slices.Contains(genaiperf.UnsupportedEndpointTypes, name):
		return usagef("--endpoint-type %s is not supported: Parley measures text generation over HTTP; give %s", name, llmapi.Choices())
	}
	return usagef("--endpoint-type %q is unknown; give %s", name, llmapi.Choices())
}

func (f *serverFlags) tls() (*tls.Config, error) {
	cfg := &tls.Config{InsecureSkipVerify: f.Insecure}
	if f.ClientCert != "" {
		pair, err := f.clientCertificate()
		if err != nil {
			return nil, err
		}
		// Go would withhold one of cfg.Certificates whose issuer the server does not list, and so hide why it is refused.
		cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if f.CACert == "" {
		return cfg, nil
	}
	pem, err := os.ReadFile(f.CACert)
	if err != nil {
		return nil, usagef("--ca-cert: %w", err)
	}
	if cfg.RootCAs, err = x509.SystemCertPool(); err != nil {
		cfg.RootCAs = x509.NewCertPool()
	}
	if !cfg.RootCAs.AppendCertsFromPEM(pem) {
		return nil, usagef("--ca-cert: %s holds no certificate; give a PEM file, with a line BEGIN CERTIFICATE", f.CACert)
	}
	return cfg, nil
}

func (f *serverFlags) clientCertificate() (tls.Certificate, error) {
	if strings.Contains(f.ClientCert+f.ClientKey, "-----BEGIN") { // an error about the file would repeat the key
		return tls.Certificate{}, usagef("--client-cert and --client-key take the names of files, not their contents")
	}
	pair, err := tls.LoadX509KeyPair(f.ClientCert, cmp.Or(f.ClientKey, f.ClientCert))
	if err != nil {
		return pair, usagef("--client-cert %s: %w; give a PEM certificate, and its unencrypted PEM key with --client-key", f.ClientCert, err)
	}
	return pair, nil
}

// loadTokenizer falls back to the embedded tokenizer, for which count is nil.
func (f *serverFlags) loadTokenizer(p *planner) (name string, count func(string) int) {
	const embedded = "embedded"
	if f.Tokenizer == "" || f.Tokenizer == embedded || f.Tokenizer == "builtin" { // AIPerf's word
		return embedded, nil
	}
	tokenizer, err := p.LoadTokenizer(p.Context, f.Tokenizer, f.TokenizerRevision)
	if err != nil {
		p.notef("--tokenizer: %v. Going on with the embedded tokenizer.", err)
		return embedded, nil
	}
	p.Note(tokenizer.Notes...)
	return f.Tokenizer, tokenizer.Count
}
