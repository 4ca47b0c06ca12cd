package endpoint

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"example.com/parley/session"
)

// content returns the body of a response, decompressed. Requests ask for no compression, but a proxy may add it anyway.
func content(response *http.Response) (io.Reader, *session.Failure) {
	switch coding := strings.ToLower(response.Header.Get("Content-Encoding")); coding {
	case "", "identity", "none", "utf-8": // some servers put the charset here
		return response.Body, nil
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(response.Body)
		if errors.Is(err, gzip.ErrHeader) {
			return nil, fail(session.KindBadResponse, "the reply has Content-Encoding gzip but is not gzip: check the proxy in front of the server")
		} else if err != nil {
			return nil, brokenOff(err)
		}
		return unzipped, nil
	default:
		return nil, fail(session.KindBadResponse, "the reply has Content-Encoding %s, which Parley does not read: turn off compression in the server or its proxy", coding)
	}
}
