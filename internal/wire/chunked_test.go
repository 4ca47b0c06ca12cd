package wire

import (
	"bytes"
	"errors"
	"io"
	"net/http/httputil"
	"slices"
	"testing"
)

func stripInPieces(body []byte, size int) (content []byte, err error) {
	var d dechunker
	for piece := range slices.Chunk(slices.Clone(body), size) {
		var n int
		n, _, err = d.strip(piece)
		if content = append(content, piece[:n]...); err != nil {
			break
		}
	}
	return content, err
}

// Whatever net/http takes for a whole body must give the same content, however it is split.
func FuzzDechunkerAgainstNetHTTP(f *testing.F) {
	for _, body := range []string{"0\r\n", "3\r\nabc\r\nA;x=1\r\n01234\r\n789\r\n0\r\n", "1 \r\n\n\r\n000\r\nTrailer: x\r\n"} {
		f.Add([]byte(body), uint8(0))
		f.Add([]byte(body), uint8(200))
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		body = append(body, "\r\n\r\n"...)
		got, err := stripInPieces(body, int(size)+1)
		want, wantErr := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(body)))
		if wantErr == nil && (!errors.Is(err, io.EOF) || !bytes.Equal(got, want)) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}

func TestBrokenFramingIsNoEnd(t *testing.T) {
	for body, want := range map[string]error{
		"3\r\nab": nil, "3\r\nabc\r\n0\r\n": nil, "3\r\nabcd\r\n": errFraming, "\r\n": errFraming,
		"data: x\n": errFraming, "-1\r\n": errFraming, "ffffffffffffffffff\r\n": errFraming,
	} {
		if _, err := stripInPieces([]byte(body), 2); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", body, err, want)
		}
	}
}
