package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-json"

	"example.com/parley/session"
)

func fail(kind session.Kind, format string, args ...any) *session.Failure {
	return &session.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// overflow matches how the servers that we know say that a prompt does not fit.
var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window)|maximum allowed length|` +
	`max_new_tokens.*must be|inputs. must have less than|exceed max_num_tokens|reduce the length|` +
	`prompt is too long|maximum model length`)

var rateLimit = regexp.MustCompile(`(?i)rate[ _]limit|too many requests|"code": ?"?429\b`)

// refusal classifies a response whose status is not 2xx.
func refusal(response *http.Response, body []byte) *session.Failure {
	status := response.StatusCode
	f := &session.Failure{Kind: session.KindHTTP, HTTPStatus: status}
	f.Message = cmp.Or(errorText(body), http.StatusText(status))
	switch {
	case status == http.StatusTooManyRequests:
		f.Kind = session.KindRateLimited
	case overflow.Match(body):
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

// secrets are the values that a server might echo and that no message may show, longest first.
type secrets []string

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|sig|credential|code`)

func findSecrets(apiKey string, targets []*target) secrets {
	found := secrets{apiKey}
	for _, t := range targets {
		if _, password, ok := (&http.Request{Header: t.header}).BasicAuth(); ok {
			found = append(found, password)
		}
		for _, set := range []map[string][]string{t.header, t.base.Query()} {
			for name, values := range set {
				if secretName.MatchString(name) {
					for _, value := range values {
						found = append(found, value[strings.LastIndexByte(value, ' ')+1:]) // without "Bearer "
					}
				}
			}
		}
	}
	const shortest = 4 // hiding a placeholder such as "x" would only garble messages
	found = slices.DeleteFunc(found, func(s string) bool { return len(s) < shortest })
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// clean makes a server's text fit to show: one short line, with no secret and no escape code.
func (s secrets) clean(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "***")
	}
	const longest = 400
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
