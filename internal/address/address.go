// Package address reads a server's URL as people type it.
package address

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Parse adds a missing scheme. It never quotes raw in an error, as it may hold a password.
func Parse(raw string) (*url.URL, error) {
	const hint = "write it like localhost:8000 or https://host/v1"
	raw = strings.TrimSpace(raw)
	if beforeQuery, _, _ := strings.Cut(raw, "?"); !strings.Contains(beforeQuery, "://") {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return nil, errors.New("the server URL is malformed: " + hint)
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("the server URL has the scheme %q, not http or https: %s", u.Scheme, hint)
	case u.Hostname() == "":
		return nil, errors.New("the server URL has no host: " + hint)
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return nil, errors.New("the server URL has a port above 65535: " + hint)
	}
	return u, nil
}
