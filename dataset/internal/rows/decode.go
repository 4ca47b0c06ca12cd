package rows

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// headBytes is how much of a file is looked at to tell how it was saved.
const headBytes = 64 << 10

// decode returns in as UTF-8 with line feeds, and a copy of the start of that text. Parquet is only decompressed.
func decode(in io.Reader) (text io.Reader, head []byte, err error) {
	for _, layer := range []func(io.Reader, []byte) (io.Reader, error){decompress, toUTF8, toLineFeeds} {
		if in, head, err = peek(in); err != nil || isParquet(head) {
			return in, head, err
		}
		if in, err = layer(in, head); err != nil {
			return nil, nil, err
		}
	}
	return peek(in)
}

// peek returns the start of in, and a reader of all of it.
func peek(in io.Reader) (io.Reader, []byte, error) {
	head, err := io.ReadAll(io.LimitReader(in, headBytes))
	if len(head) < headBytes { // a terminal would be asked for its end twice
		return bytes.NewReader(head), head, err
	}
	return io.MultiReader(bytes.NewReader(head), in), head, err
}

const byteOrderMark = "\ufeff"

func toUTF8(in io.Reader, head []byte) (io.Reader, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	if err := refuseBinary(head); err != nil {
		return nil, err
	}
	// With no mark, UTF-16 shows by the zeros in its first two characters.
	zeros := func(i int) bool {
		return len(head) >= 4 && head[i] == 0 && head[i+2] == 0 && head[1-i] != 0 && head[3-i] != 0
	}
	switch {
	case starts("\xff\xfe") || zeros(1):
		return &utf16Reader{bufio.NewReader(in), binary.LittleEndian, new(bytes.Buffer)}, nil
	case starts("\xfe\xff") || zeros(0):
		return &utf16Reader{bufio.NewReader(in), binary.BigEndian, new(bytes.Buffer)}, nil
	case bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0:
		return nil, errors.New("the file is not text; " + saveAsText)
	}
	return in, nil
}

// utf16Reader decodes UTF-16. Where the usual decoders put U+FFFD for a broken character,
// it puts a byte that is not UTF-8, so that the line is refused.
type utf16Reader struct {
	in    *bufio.Reader
	order binary.ByteOrder
	out   *bytes.Buffer
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	for u.out.Len() < len(p) {
		next, err := u.in.Peek(4)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if len(next) == 0 {
			break
		}
		_, _ = u.in.Discard(u.decodeOne(next)) // they are buffered
	}
	return u.out.Read(p)
}

// decodeOne decodes the character that b starts with, and returns its size.
func (u *utf16Reader) decodeOne(b []byte) int {
	if len(b) >= 2 {
		r := rune(u.order.Uint16(b))
		if !utf16.IsSurrogate(r) {
			u.out.WriteRune(r)
			return 2
		}
		if len(b) == 4 {
			if r = utf16.DecodeRune(r, rune(u.order.Uint16(b[2:]))); r != utf8.RuneError {
				u.out.WriteRune(r)
				return 4
			}
		}
	}
	u.out.WriteByte(0xff)
	return min(2, len(b))
}

// toLineFeeds drops a byte order mark, and converts lines that end in a bare carriage return.
func toLineFeeds(in io.Reader, head []byte) (io.Reader, error) {
	marks := len(head) - len(bytes.TrimLeft(head, byteOrderMark))
	if _, err := io.CopyN(io.Discard, in, int64(marks)); err != nil {
		return nil, err
	}
	if i := bytes.IndexAny(head, "\r\n"); i >= 0 && i+2 < len(head) && head[i] == '\r' && head[i+1] != '\n' && head[i+2] != '\n' {
		return carriageReturnReader{in}, nil
	}
	return in, nil
}

type carriageReturnReader struct{ in io.Reader }

func (r carriageReturnReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
