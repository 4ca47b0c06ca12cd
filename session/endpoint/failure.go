package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/internal/wire"
	"example.com/parley/session"
)

func fail(kind session.Kind, format string, args ...any) *session.Failure {
	return &session.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// overflow matches how the servers that we know say that a prompt does not fit.
var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|maximum allowed length|` +
	`max_new_tokens.*must be|inputs. must have less than|exceed max_num_tokens|reduce the length|` +
	`prompt is too long|maximum model length`)

var rateLimit = regexp.MustCompile(`(?i)rate[ _]limit|too many requests|"code": ?"?429\b`)

// refusal classifies a response whose status is not 2xx.
func refusal(response *http.Response) *session.Failure {
	var body []byte
	if r, f := content(response); f == nil {
		body, _ = io.ReadAll(io.LimitReader(r, maxErrorBody)) // a part is better than nothing
	}
	status := response.StatusCode
	f := &session.Failure{Kind: session.KindHTTP, HTTPStatus: status}
	f.Message = cmp.Or(errorText(body), http.StatusText(status))
	switch {
	case status == http.StatusTooManyRequests:
		f.Kind = session.KindRateLimited
	case status >= 400 && !denied(f) && overflow.Match(body):
		f.Kind = session.KindContextOverflow
	case status >= 500:
		f.Kind = session.KindServerError
	case status < 400:
		place, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		f.Message = fmt.Sprintf("redirected to %q, which is not followed: give the final URL", place)
	}
	return f
}

// reported classifies an error that came inside a 2xx response.
func reported(body []byte) *session.Failure {
	kind := session.KindServerError
	switch {
	case rateLimit.Match(body):
		kind = session.KindRateLimited
	case overflow.Match(body):
		kind = session.KindContextOverflow
	}
	return fail(kind, "%s", cmp.Or(errorText(body), "the server reported an error"))
}

// errorText finds the message in an error body, which is nested, flat, a string or not JSON at all.
func errorText(body []byte) string {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return text
	}
	var object struct{ Error, Message, Detail json.RawMessage }
	if json.Unmarshal(body, &object) == nil {
		for _, inner := range []json.RawMessage{object.Message, object.Error, object.Detail} {
			if present(inner) {
				return errorText(inner)
			}
		}
	}
	return strings.TrimSpace(string(body))
}

// parserError matches how servers fail on what a model writes after the end of its turn, as gpt-oss does on vLLM.
var parserError = regexp.MustCompile(`(?i)unexpected (tokens?|EOS) (\d+ )?(while|remaining)|harmony ?error|unknown channel|failed to parse input at`)

// withCure opens a failure's message with the cure, if forcing the reply's length in this request caused it.
func (c *Client) withCure(message string, request []byte) string {
	const cure = "the server cannot parse a reply forced past its end: add --no-force-output-length"
	switch {
	case !parserError.MatchString(message) || !bytes.Contains(request, []byte(`"ignore_eos":true`)):
		return message
	case c.extra.hasAny("ignore_eos"):
		return fmt.Sprintf("%s and drop ignore_eos (%s)", cure, message)
	}
	return fmt.Sprintf("%s (%s)", cure, message)
}

// interruption returns the failure of a request whose context has ended, or else nil.
func (c *Client) interruption(ctx context.Context) *session.Failure {
	switch {
	case ctx.Err() == nil:
		return nil
	case errors.Is(context.Cause(ctx), errTimeout):
		return fail(session.KindTimeout, "no whole reply within %v", c.config.Timeout)
	}
	return fail(session.KindStreamCut, "the request was cancelled")
}

var errTimeout = errors.New("the request timed out")

// These open the message of a connect failure that neither waiting nor starting a server will mend.
const (
	untrusted = "the certificate is not trusted: name its authority with --ca-cert, or skip the check with --insecure"
	notTLS    = "the server does not speak TLS: write the URL with http://"
)

// connectFailure describes an error that came before there was a connection.
func connectFailure(err error) *session.Failure {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fail(session.KindConnect, "%s (%v)", untrusted, refused.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fail(session.KindConnect, notTLS)
	}
	if wire.RefusedCertificate(err) {
		return fail(session.KindConnect, "%s (%v)", wire.NeedsCertificate, err)
	}
	return fail(session.KindConnect, "%v", err)
}

// connectError wraps ErrUnreachable, unless the server was there and TLS was at fault.
func (t *target) connectError(message string) error {
	switch {
	case strings.HasPrefix(message, untrusted) || strings.HasPrefix(message, wire.NeedsCertificate) || message == notTLS:
		return fmt.Errorf("%s: %s", t.name, message)
	case t.asksCertificate: // some servers hang up with no alert
		return fmt.Errorf("%s: %s (%s)", t.name, wire.NeedsCertificate, message)
	}
	return fmt.Errorf("%w to %s: %s", ErrUnreachable, t.name, message)
}
