package rows

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// readAsJSON returns the records of in, each as a line of JSON.
func readAsJSON(in io.Reader) (lines []string, err error) {
	_, _, err = Read(in, Hints{}, func(r Record) error {
		var fields []string
		for _, f := range r.Fields {
			fields = append(fields, fmt.Sprintf("%q:%s", f.Name, []byte(f.Value)))
		}
		lines = append(lines, "{"+strings.Join(fields, ",")+"}")
		return nil
	})
	return lines, err
}

func parquetFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The values are those that testdata/README.md gave to PyArrow.
func TestParquetRows(t *testing.T) {
	files := map[string][]string{
		"types": {
			`{"s":"2026-01-31T09:00:00Z","ms":"2026-01-31T09:00:00.123Z","us":"2026-01-31T09:00:00.123456Z","ns":"2026-01-31T09:00:00.123456789Z",` +
				`"date":"2026-01-31","time":"09:00:01.5","small":-12.5,"large":12345678901234567890.001,"i8":-3,"u32":4294967295,"u64":18446744073709551615,` +
				`"f32":0.1,"f64":2,"bool":true,"text":"é \"<a>\"\\\n\u0001","bytes":"/wA=","null":null,` +
				`"category":"red","uuid":"00000000-0000-0000-0000-000000000001","json":{"a": [1]}}`,
			`{"` + strings.ReplaceAll("s ms us ns date time small large i8 u32 u64 f32 f64 bool text bytes null category uuid json", " ", `":null,"`) + `":null}`,
		},
		"int96": {`{"ns":"2026-01-31T09:00:00.123456789Z","small":-12.5}`, `{"ns":null,"small":null}`},
		"nested": {
			`{"lists":[[1,null],[],null,[2]],"struct":{"a":{"b":1},"c":[{"d":"x"},{"e":[true]},null]},"map":{"k":[1,2],"l":null},"numbered":{"1":"a"}}`,
			`{"lists":[],"struct":{"a":{}},"map":{},"numbered":null}`,
			`{"lists":null,"struct":null,"map":null,"numbered":null}`,
		},
	}
	for _, codec := range []string{"none", "snappy", "gzip", "brotli", "lz4", "zstd"} {
		for i := range 200 {
			messages := slices.Repeat([]string{fmt.Sprintf(`{"role":"user","content":"question %d"}`, i)}, i%4)
			files["chats_"+codec] = append(files["chats_"+codec], fmt.Sprintf(`{"id":%d,"messages":[%s]}`, i, strings.Join(messages, ",")))
		}
	}
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open("testdata/" + name + ".parquet")
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = file.Close() }()
			data := parquetFile(t, name)
			for how, in := range map[string]io.Reader{"file": file, "stream": bytes.NewReader(data), "zstd": bytes.NewReader(asZstd(t, data))} {
				if got, err := readAsJSON(in); err != nil || !slices.Equal(got, want) {
					t.Errorf("as a %s: got %v and\n%s\nwant\n%s", how, err, got, want)
				}
			}
		})
	}
}

func TestDamagedParquet(t *testing.T) {
	for _, name := range []string{"nested", "chats_snappy"} {
		data := parquetFile(t, name)
		want, _ := readAsJSON(bytes.NewReader(data))
		for i := len(parquetMagic); i < len(data); i += 13 {
			if _, err := readAsJSON(bytes.NewReader(data[:i])); err == nil || !strings.Contains(err.Error(), "the Parquet data is damaged or cut short") {
				t.Fatalf("%s, cut at %d: got %v", name, i, err)
			}
			// These files have no checksums, so a value may change unseen. No row may be lost.
			changed := slices.Clone(data)
			changed[i] ^= 0x5a
			if got, err := readAsJSON(bytes.NewReader(changed)); err == nil && len(got) != len(want) {
				t.Errorf("%s, changed at %d: got %d rows of %d, and no error", name, i, len(got), len(want))
			}
		}
	}
}
