package dataset

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyANativeRowOverrulesTheRun(t *testing.T) {
	const fields, messages = `"model": "x", "stream": false, "seed": 1`, `"messages": [{"role": "user", "content": "hi"}]`
	for format, row := range map[string]string{
		"native":          `"text": "hi"`,
		"mooncake":        `"hash_ids": [1]`,
		"mooncake_trace":  messages + `, "output_length": 5`,
		"openai_messages": messages,
	} {
		file, err := Open("-", Options{Stdin: strings.NewReader("{" + row + ", " + fields + "}")})
		if err != nil {
			t.Fatal(err)
		}
		extra := string(file.At(0).Turns[0].Extra)
		noted := slices.ContainsFunc(file.Notes, func(note string) bool { return strings.Contains(note, "give way") })
		kept := format == "native"
		if file.Format != format || !strings.Contains(extra, "seed") || noted == kept ||
			strings.Contains(extra, "model") != kept || strings.Contains(extra, "stream") != kept {
			t.Errorf("%s: read as %s, with the fields %s and the notes %q", format, file.Format, extra, file.Notes)
		}
	}
}
