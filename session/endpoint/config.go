package endpoint

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/parley/internal/llmapi"
)

// Config says where a Client sends its requests, and what goes into each.
type Config struct {
	// A session keeps one URL and one model, assigned round-robin. A URL may lack its scheme and /v1.
	// Models may be empty if Preflight is called and the server has only one.
	URLs, Models []string

	// RandomModel picks each session's model at random, in the same way on every run with that Seed.
	RandomModel bool
	Seed        uint64

	API  string // chat (the default), completions, responses or messages
	Path string // if set, replaces the API's path: requests go to URL/Path

	APIKey string
	Header http.Header // replaces any header of the same name

	// Extra is an object of body fields for every request. It overrides the generated fields,
	// and is overridden by a turn's Output and then by the turn's Extra.
	Extra json.RawMessage

	NoStreaming   bool
	NoForceOutput bool          // let the model stop short of a turn's Output
	KeepText      bool          // fill in Result.Text
	SessionHeader string        // default X-Session-ID
	Salt          string        // picks the made-up words; empty is a fresh one, which misses earlier runs' cache
	Timeout       time.Duration // for each request; 0 is 10 minutes

	TLS *tls.Config // nil trusts the system's certificate authorities

	// TrimHistory, if not 0, drops the oldest whole exchanges to keep a prompt within so many tokens.
	// System messages and the newest turn always stay.
	TrimHistory int

	// CountTokens counts the tokens of a text wherever the server does not. It must be safe for
	// concurrent use. Nil is the embedded tokenizer.
	CountTokens func(string) int

	// Secrets are further values to hide if a server echoes them, such as a key in Extra.
	Secrets []string

	// Log, if not nil, gets a line for the user now and then while a server keeps Preflight waiting.
	Log io.Writer
}

// KeyVariable names the environment variable that by custom holds the key for an API.
func KeyVariable(api string) string {
	a, _ := llmapi.Find(api) // New reports an unknown name.
	return cmp.Or(a, llmapi.Chat).KeyVariable
}

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// checkHeaders finds what net/http would refuse on every request.
func checkHeaders(config Config) error {
	hasControl := func(value string) bool {
		return strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
	}
	if hasControl(config.APIKey) {
		return errors.New("the API key holds a line break or another control character: remove it")
	}
	if !headerName.MatchString(config.SessionHeader) {
		return fmt.Errorf("the session header %q is no header name: use letters, digits and hyphens", config.SessionHeader)
	}
	for name, values := range config.Header {
		if !headerName.MatchString(name) {
			return errors.New("a header has a malformed name: use letters, digits and hyphens")
		}
		if slices.ContainsFunc(values, hasControl) {
			return fmt.Errorf("the header %s holds a line break or another control character: remove it", name)
		}
	}
	return nil
}
