package rows

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd"

// decompress undoes gzip or zstd.
func decompress(in io.Reader, head []byte) (io.Reader, error) {
	u := &unpacker{compressed: &CountingReader{Reader: in}}
	var err error
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		u.name = "gzip"
		u.Reader, err = gzip.NewReader(u.compressed)
	case bytes.HasPrefix(head, []byte(zstdMagic)), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")): // pzstd starts with a skippable frame.
		u.name = "zstd"
		// With a concurrency of 1 the decoder starts no goroutine, so it need not be closed.
		u.Reader, err = zstd.NewReader(u.compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return in, nil
	}
	if err != nil {
		return nil, damaged(u.name, err)
	}
	return u, nil
}

// CountingReader counts the bytes read through it.
type CountingReader struct {
	Reader io.Reader
	N      int64
}

func (m *CountingReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.N += int64(n)
	return n, err
}

// unpacker stops a small file from unpacking to fill the memory.
type unpacker struct {
	CountingReader
	name       string
	compressed *CountingReader
}

func (u *unpacker) Read(p []byte) (int, error) {
	if unpacksTooFar(u.N, u.compressed.N) {
		return 0, fmt.Errorf("the %s data unpacks to more than %d MiB and %d times its size; if that is meant, unpack it first",
			u.name, freeUnpackedBytes>>20, maxUnpackedRatio)
	}
	n, err := u.CountingReader.Read(p)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = fmt.Errorf("the zstd data needs a window of more than %d MiB; unpack it first, with zstd -d --long=31", maxZstdWindow>>20)
	case err != nil && !errors.Is(err, io.EOF):
		err = damaged(u.name, err)
	}
	return n, err
}

func unpacksTooFar(unpacked, compressed int64) bool {
	return unpacked > freeUnpackedBytes && unpacked > maxUnpackedRatio*compressed
}

func damaged(name string, err error) error {
	return fmt.Errorf("the %s data is damaged or cut short (%w); copy or save the file again", name, err)
}
