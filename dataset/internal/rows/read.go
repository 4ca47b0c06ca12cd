package rows

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
)

// These are the limits on a file's bytes and values. docs/reference/limits.md states them.
const (
	maxRecordBytes = 256 << 20
	maxDepth       = 1000
	maxKeys        = 10_000    // of one object
	MaxItems       = 1_000_000 // of one list
	maxDelimiters  = 5_000_000 // in one CSV row, quoted or not
	MaxLines       = math.MaxInt32
	MaxTokens      = 100_000_000
	MaxMillis      = 9_000_000_000_000 // about the most that a time.Duration holds

	// Compressed data may unpack to freeUnpackedBytes, or to maxUnpackedRatio times its size if that is more.
	freeUnpackedBytes = 128 << 20
	maxUnpackedRatio  = 200
	maxZstdWindow     = 128 << 20 // the zstd command's own limit

	// A page of Parquet is unpacked whole.
	maxPageBytes  = 512 << 20
	maxPageValues = 50_000_000
)

var ErrTooManyLines = errors.New("the file has too many lines; split it")

// Read calls use with each JSON object or row of CSV or Parquet of in, and returns remarks on how it was saved.
// An error from use comes back as a LineError.
func Read(in io.Reader, h Hints, use func(Record) error) (isCSV bool, notes []string, err error) {
	text, head, err := decode(in)
	if err != nil {
		return false, nil, err
	}
	if isParquet(head) {
		return false, nil, eachParquetRow(in, text, use)
	}
	if looksLikeJSON(head) {
		return false, nil, eachObject(text, use)
	}
	notes, err = eachCSVRow(text, head, h, use)
	return true, notes, err
}

// opensJSON matches the start of pretty-printed JSON.
var opensJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s+"[^"]+":`)

// looksLikeJSON tells JSON from CSV, whose title may also start with a bracket.
func looksLikeJSON(head []byte) bool {
	head = bytes.TrimSpace(head)
	if rest, ok := bytes.CutPrefix(head, []byte("[")); ok {
		rest = bytes.TrimSpace(rest)
		return len(rest) == 0 || bytes.ContainsAny(rest[:1], `{[]"0123456789`)
	}
	// A stray line above JSON is better reported as such than as a CSV header.
	if _, rest, _ := bytes.Cut(head, []byte("\n")); opensJSON.Match(rest) && !bytes.ContainsRune(head[:len(head)-len(rest)], '"') {
		return true
	}
	return len(head) == 0 || head[0] == '{' || bytes.Contains(head, []byte("\n{\"")) && !bytes.Contains(head, []byte(`""`))
}
