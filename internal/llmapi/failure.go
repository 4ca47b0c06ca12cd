package llmapi

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/internal/sse"
)

// Failure says why a reply is missing or incomplete. Its message may hold whatever the server sent.
type Failure struct {
	Kind       Kind
	Message    string
	HTTPStatus int // 0 if the status was 2xx
}

// Kind is a class of failures. Its values are those of session.Kind, which documents them.
type Kind string

const (
	kindHTTP            Kind = "http"
	kindRateLimited     Kind = "rate_limited"
	kindContextOverflow Kind = "context_overflow"
	kindStreamCut       Kind = "stream_cut"
	kindServerError     Kind = "server_error"
	kindBadResponse     Kind = "bad_response"
)

func fail(kind Kind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Body returns the decompressed body of a 2xx response, or else the failure that the response reports.
func Body(response *http.Response) (io.Reader, *Failure) {
	if response.StatusCode/100 != 2 {
		return nil, statusFailure(response)
	}
	return decompress(response)
}

// decompress returns the body of a response, decompressed. Requests ask for no compression, but a proxy may add it anyway.
func decompress(response *http.Response) (io.Reader, *Failure) {
	switch coding := strings.ToLower(response.Header.Get("Content-Encoding")); coding {
	case "", "identity", "none", "utf-8": // some servers put the charset here
		return response.Body, nil
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(response.Body)
		if errors.Is(err, gzip.ErrHeader) {
			return nil, fail(kindBadResponse, "the reply has Content-Encoding gzip but is not gzip: check the proxy in front of the server")
		} else if err != nil {
			return nil, ReadFailure(err)
		}
		return unzipped, nil
	default:
		return nil, fail(kindBadResponse, "the reply has Content-Encoding %s, which Parley does not read: turn off compression in the server or its proxy", coding)
	}
}

// overflow matches how the servers that we know say that a prompt does not fit.
var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|maximum allowed length|` +
	`max_new_tokens.*must be|inputs. must have less than|exceed max_num_tokens|reduce the length|` +
	`prompt is too long|maximum model length`)

var rateLimit = regexp.MustCompile(`(?i)rate[ _]limit|too many requests|"code": ?"?429\b`)

// statusFailure classifies a response whose status is not 2xx.
func statusFailure(response *http.Response) *Failure {
	const maxErrorBody = 64 << 10
	var body []byte
	if r, f := decompress(response); f == nil {
		body, _ = io.ReadAll(io.LimitReader(r, maxErrorBody)) // a part is better than nothing
	}
	status := response.StatusCode
	f := &Failure{Kind: kindHTTP, HTTPStatus: status}
	f.Message = cmp.Or(errorText(body), http.StatusText(status))
	switch {
	case status == http.StatusTooManyRequests:
		f.Kind = kindRateLimited
	case status >= 400 && status != http.StatusUnauthorized && status != http.StatusForbidden && overflow.Match(body):
		f.Kind = kindContextOverflow
	case status >= 500:
		f.Kind = kindServerError
	case status < 400:
		location, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		f.Message = fmt.Sprintf("redirected to %q, which is not followed: give the final URL", location)
	}
	return f
}

// inBandFailure classifies an error that came inside a 2xx response.
func inBandFailure(body []byte) *Failure {
	kind := kindServerError
	switch {
	case rateLimit.Match(body):
		kind = kindRateLimited
	case overflow.Match(body):
		kind = kindContextOverflow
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
			if Present(inner) {
				return errorText(inner)
			}
		}
	}
	return strings.TrimSpace(string(body))
}

// ReadFailure classifies an error in reading a response.
func ReadFailure(err error) *Failure {
	if errors.Is(err, sse.ErrTooLong) {
		return fail(kindBadResponse, "a line of the reply is %v", err)
	}
	return fail(kindStreamCut, "the reply broke off: %v", err)
}
