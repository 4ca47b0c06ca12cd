package endpoint

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/wire"
	"example.com/parley/session"
)

func fail(kind session.Kind, format string, args ...any) *session.Failure {
	return &session.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// fromAPI returns a failure of llmapi as one of session, or nil for nil.
func fromAPI(f *llmapi.Failure) *session.Failure {
	if f == nil {
		return nil
	}
	return &session.Failure{Kind: session.Kind(f.Kind), Message: f.Message, HTTPStatus: f.HTTPStatus}
}

// parserError matches how servers fail on what a model writes after the end of its turn, as gpt-oss does on vLLM.
var parserError = regexp.MustCompile(`(?i)unexpected (tokens?|EOS) (\d+ )?(while|remaining)|harmony ?error|unknown channel|failed to parse input at`)

// withHint puts a hint before a failure's message, if forcing the reply's length in this request caused it.
func (c *Client) withHint(message string, request []byte) string {
	const hint = "the server cannot parse a reply forced past its end: add --no-force-output-length"
	switch {
	case !parserError.MatchString(message) || !bytes.Contains(request, []byte(`"ignore_eos":true`)):
		return message
	case c.extra.HasAny("ignore_eos"):
		return fmt.Sprintf("%s and drop ignore_eos (%s)", hint, message)
	}
	return fmt.Sprintf("%s (%s)", hint, message)
}

// contextFailure returns the failure of a request whose context has ended, or else nil.
func (c *Client) contextFailure(ctx context.Context) *session.Failure {
	switch {
	case ctx.Err() == nil:
		return nil
	case errors.Is(context.Cause(ctx), errTimeout):
		return fail(session.KindTimeout, "no whole reply within %v", c.config.Timeout)
	}
	return fail(session.KindStreamCut, "the request was cancelled")
}

var errTimeout = errors.New("the request timed out")

// These open the message of a connect failure that is a fault of the TLS settings, not of a server that is down.
const (
	untrustedMessage = "the certificate is not trusted: name its authority with --ca-cert, or skip the check with --insecure"
	notTLSMessage    = "the server does not speak TLS: write the URL with http://"
)

// connectFailure describes an error that came before there was a connection.
func connectFailure(err error) *session.Failure {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fail(session.KindConnect, "%s (%v)", untrustedMessage, refused.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fail(session.KindConnect, notTLSMessage)
	}
	if wire.RefusedCertificate(err) {
		return fail(session.KindConnect, "%s (%v)", wire.NeedsCertificate, err)
	}
	return fail(session.KindConnect, "%v", err)
}

// connectError wraps ErrUnreachable, unless the server was there and TLS was at fault.
func (t *target) connectError(message string) error {
	switch {
	case strings.HasPrefix(message, untrustedMessage) || strings.HasPrefix(message, wire.NeedsCertificate) || message == notTLSMessage:
		return fmt.Errorf("%s: %s", t.name, message)
	case t.asksCertificate: // some servers hang up with no alert
		return fmt.Errorf("%s: %s (%s)", t.name, wire.NeedsCertificate, message)
	}
	return fmt.Errorf("%w to %s: %s", ErrUnreachable, t.name, message)
}

func isAuthFailure(f *session.Failure) bool {
	return f.HTTPStatus == http.StatusUnauthorized || f.HTTPStatus == http.StatusForbidden
}

// wantsCertificate reports whether f refuses the client's certificate over HTTP, after the handshake, as nginx does.
func (t *target) wantsCertificate(f *session.Failure) bool {
	return t.asksCertificate && f.Kind == session.KindHTTP && strings.Contains(f.Message, "certificate")
}

func describe(f *session.Failure) string {
	if f.HTTPStatus != 0 {
		return fmt.Sprintf("HTTP %d: %s", f.HTTPStatus, f.Message)
	}
	return f.Message
}
