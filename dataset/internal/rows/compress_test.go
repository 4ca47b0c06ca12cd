package rows

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func asZstd(t *testing.T, data []byte) []byte {
	t.Helper()
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	return w.EncodeAll(data, nil)
}

func TestZstd(t *testing.T) {
	frame := asZstd(t, []byte(`{"a":1}`+"\n"))
	if got, err := readAsJSON(bytes.NewReader(slices.Concat(frame, frame))); err != nil || !slices.Equal(got, []string{`{"a":1}`, `{"a":1}`}) {
		t.Errorf("two frames gave %v and %v", got, err)
	}
	if _, err := readAsJSON(bytes.NewReader(frame[:len(frame)-2])); err == nil || !strings.Contains(err.Error(), "the zstd data is damaged or cut short") {
		t.Errorf("a cut frame gave %v", err)
	}
	huge := bytes.Repeat(asZstd(t, bytes.Repeat([]byte(" "), 1<<20)), 140)
	text, _, err := decode(bytes.NewReader(huge))
	if err == nil {
		_, err = io.Copy(io.Discard, text)
	}
	if err == nil || !strings.Contains(err.Error(), "the zstd data unpacks to more than 128 MiB") {
		t.Errorf("140 MiB of spaces gave %v", err)
	}
}

func TestOtherArchivesGetACure(t *testing.T) {
	for start, want := range map[string]string{
		"PK\x03\x04\x14\x00xl/workbook.xml":               `save the sheet as "CSV UTF-8"`,
		"PK\x03\x04\x14\x00chats.jsonl":                   "unzip",
		"a" + strings.Repeat("\x00", 256) + "ustar\x0000": "tar -xf",
		"7z\xbc\xaf\x27\x1c":                              "7z x",
		"BZh11AY&SY":                                      "bzip2 -d",
		"\xfd7zXZ\x00":                                    "xz -d",
		"ARROW1\x00\x00":                                  "save it as Parquet",
	} {
		if _, err := readAsJSON(strings.NewReader(start)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", start, err, want)
		}
	}
}
