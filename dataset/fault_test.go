package dataset

import (
	"strings"
	"testing"
)

func TestFaultsNameTheLineWithinARecord(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"delay\": 1,\n\"input_length\": \"1.5\"\n}":                                       ":3: input_length has a fraction",
		"{\"block_size\": 4, \"requests\": [\n" + wekaRequest + ",\n{\"t\": 1,\n\"in\": -4}]}": ":4: requests[1]: in is negative",
		"{\"block_size\": 4, \"requests\": [\n" + wekaRequest + ",\n{\"t\": 1}]}":              ":3: requests[1]: in is missing",
		"[\n{\"conversations\": [\n{\"from\": \"me\"}]}]":                                      ":3: conversations, message 1: from",
		"{\"turns\": [\n{\"text\": \"a\"},\n{\"txet\": \"b\"}]}":                               ":3: turn 2:",
		"```json\n[\n {\n  \"text\": \"a\"\n }\n]\n```":                                        ":1: bad JSON: found \"```json\"",
	} {
		if _, err := openChat(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
